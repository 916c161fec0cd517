"""Models tested across populations (Chen et al. 2021)."""
