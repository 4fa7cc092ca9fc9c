"""What can be wrong with history that is brought in."""


class InvalidImport(Exception):
    """Says where and why, and never quotes a message."""
