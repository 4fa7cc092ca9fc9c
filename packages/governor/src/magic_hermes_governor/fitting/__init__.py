"""Fit: a request that is valid and inside the window, without a model."""
