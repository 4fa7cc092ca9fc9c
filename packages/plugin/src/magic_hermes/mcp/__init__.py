"""`magic-hermes mcp`: the history and memory of one folder, for other agents."""
