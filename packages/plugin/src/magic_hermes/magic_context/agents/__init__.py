"""The agents that upstream asks for: their jobs, and the file tools that they may be given."""
