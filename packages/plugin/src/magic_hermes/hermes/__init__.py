"""Adapt the governor to Hermes. No other folder imports Hermes."""
