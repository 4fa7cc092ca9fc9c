"""Bring history in, take it out, and erase it."""
