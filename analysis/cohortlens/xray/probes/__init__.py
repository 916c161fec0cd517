"""Probes: how well can a model tell the groups apart from the histogram alone?"""
