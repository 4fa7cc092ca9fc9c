"""What can go wrong. No message here ever holds conversation text."""

from __future__ import annotations


class JournalError(Exception):
    """The journal cannot be read or written: locked, read-only, full or missing."""


class JournalTooNew(JournalError):
    """A later release wrote the journal. It is left untouched."""


class JournalCorrupt(JournalError):
    """The file is damaged, or is not a journal."""


class NotFound(LookupError):
    """A ref, ordinal or id names nothing that the caller may see."""


class OverBudget(Exception):
    """In `fail_closed` mode: the request fits only if protected content is trimmed."""
