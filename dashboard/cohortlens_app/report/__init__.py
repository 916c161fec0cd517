"""Reports and bundles: many views in one file."""
