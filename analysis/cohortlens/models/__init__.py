"""Neural networks: devices, backbones, training and embedding."""
