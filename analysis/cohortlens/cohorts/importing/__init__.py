"""The steps of an import. `cohorts.importer` and `cohorts.editing` put them together."""
