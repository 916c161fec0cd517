"""Figures of the model audit, and the forest plot and confusion matrices that it shares."""
