"""The only code that imports Hermes: its hooks, its middleware and its agents."""
