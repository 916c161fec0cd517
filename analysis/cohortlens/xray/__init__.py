"""Gray-value histograms of x-rays by patient group (Burns et al. 2023)."""
