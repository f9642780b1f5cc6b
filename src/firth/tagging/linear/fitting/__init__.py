"""Fit the first stage: the scales of the features, and then the weights."""
