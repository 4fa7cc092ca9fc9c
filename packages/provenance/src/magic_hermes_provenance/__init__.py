"""Check and repair the origin of a git checkout."""
