"""Figures of the pigment score beside diagnoses and genetics."""
