"""Import, store and select cohorts."""
