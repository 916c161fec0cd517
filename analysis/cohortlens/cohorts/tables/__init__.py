"""Read tables as people save them, and work out what their columns mean."""
