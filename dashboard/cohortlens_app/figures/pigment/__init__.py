"""Figures of the pigment study."""
