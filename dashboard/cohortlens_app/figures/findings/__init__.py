"""Figures of the findings and of duplicates."""
