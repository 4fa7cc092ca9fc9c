"""Lessons that a model proposes from the journal, and that a person reviews."""
