"""The analyses of the cross-population study."""
