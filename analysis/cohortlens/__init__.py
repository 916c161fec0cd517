"""Measure what a medical imaging cohort gives away about its patients."""
