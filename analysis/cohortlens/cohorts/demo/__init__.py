"""Simulated cohorts with known effects, drawn from two photographs that installed packages ship."""
