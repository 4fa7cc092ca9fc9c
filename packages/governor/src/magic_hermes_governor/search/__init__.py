"""Recall: search the journal, and bring back what a request left out."""
