"""The retinal pigment score (Rajesh et al. 2025)."""
