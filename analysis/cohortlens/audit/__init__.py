"""Findings about a cohort, and the audit of a model's predictions."""
