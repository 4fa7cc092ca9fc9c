"""The five ctx_* tools, on the journal."""
