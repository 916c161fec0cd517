"""The on-disk format of a cohort: one manifest that names immutable parts."""
