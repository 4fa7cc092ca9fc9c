"""Find damage in a journal, salvage what it holds, and restore the rest."""

from .live import LiveJournal
from .repair import examine, repair_file
from .salvage import is_journal, salvaged

__all__ = ["LiveJournal", "examine", "is_journal", "repair_file", "salvaged"]
