"""The analyses of the pigment study."""
