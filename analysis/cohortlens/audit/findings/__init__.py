"""Findings: a short ranked list of what a cohort gives away, lacks or repeats."""
