"""What can go wrong. No message here ever holds conversation text."""

from __future__ import annotations


class JournalError(Exception):
    """The journal cannot be read or written: locked, read-only, full or missing."""


class JournalTooNew(JournalError):
    """A later release wrote the journal. It is left untouched."""


class JournalLocked(JournalError):
    """Another process kept the file for longer than we wait."""


class JournalCorrupt(JournalError):
    """The file is damaged, or is not a journal."""


class JournalChanged(JournalCorrupt):
    """The file was replaced or erased from, so what this process holds of it is out of date."""


class NotFound(LookupError):
    """A ref, ordinal or id names nothing that the caller may see."""


class InvalidImport(Exception):
    """History cannot be imported. The message says where and why, and quotes none of it."""


class ModelUnavailable(Exception):
    """The embedding model is missing, broken or out of reach."""


class OverBudget(Exception):
    """In `fail_closed` mode: the request fits only if protected content is trimmed."""


class ToolError(Exception):
    """A tool call that cannot be carried out, in words that the model can act on."""


def describe(error: BaseException) -> str:
    """Return our own error's text, but only the type of another's, which may quote a key."""
    ours = type(error).__module__.startswith("magic_hermes")
    return str(error) if ours else type(error).__name__
