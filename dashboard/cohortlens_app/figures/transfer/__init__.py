"""Figures of the cross-population study."""
