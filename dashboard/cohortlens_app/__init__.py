"""Everything people see of CohortLens: figures, pages, exports and the command line."""
