"""Hermes agents that do one background job, with the tools that they are handed and no others."""
