"""Whose memories a conversation has, where they are kept, and how they are shown."""
