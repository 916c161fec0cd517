"""Figures of the x-ray study."""
