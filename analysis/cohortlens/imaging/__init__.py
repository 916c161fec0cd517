"""Turn one image file into pixels and measurements."""
