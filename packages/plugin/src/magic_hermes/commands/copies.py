"""Carry an erasure to the files besides the journal, and search files for what is left."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from magic_hermes_governor.erasure import Erasure, Pruning, Target, TextErasure, cites, pruning
from magic_hermes_governor.errors import JournalError, NotFound
from magic_hermes_governor.journal import (
    Journal,
    backup_folder,
    connect_read_only,
    is_whole,
    set_aside_files,
    snapshot,
)
from magic_hermes_governor.repair import salvaged
from magic_hermes_governor.viewer import viewer_of_scope

from ..magic_context.erasure import UpstreamCopies, reached_by
from .caller import Caller

Plan = Callable[[Journal], Erasure]

_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 14
_TELLING_BYTES = 10  # a shorter text turns up by chance in an index, or in compressed data


def upstream_copies(caller: Caller) -> UpstreamCopies:
    return UpstreamCopies(caller.warn, lambda key: viewer_of_scope(caller.home, key).scope)


def report_folder(caller: Caller) -> Path:
    return caller.journal_path.with_name("reports")


def erase_everywhere(caller: Caller, erasure: Erasure, plan: Plan) -> None:
    """Apply an erasure to the journal and to every copy. `plan` makes one for another journal.

    The journal comes last, so that a rerun after a kill still finds all that the first run did.
    """
    _erase_from_set_aside(caller, erasure, plan)
    _delete_backups(caller, erasure, plan)
    _erase_from_files(caller, erasure)
    erasure.apply(caller.writable_journal)
    _erase_from_files(caller, erasure)  # a running Hermes may have made new copies meanwhile


def wipe(caller: Caller, *, may_defer: bool = False, rewrites: bool = False) -> None:
    try:
        if not pruning.wipe(caller.writable_journal, may_defer=may_defer, rewrites=rewrites):
            caller.warn(
                "another process is reading the journal; its log is emptied when it is done"
            )
    except JournalError as error:
        caller.warn(f"it is erased, but the file could not be rewritten: {error}")


def holding(paths: Iterable[Path], target: Target) -> list[Path]:
    """Return the files that have it. Reading a database so drops this process's locks on it."""
    return [path for path in paths if _holds(path, target)]


def _erase_from_set_aside(caller: Caller, erasure: Erasure, plan: Plan) -> None:
    """Salvage each damaged journal and keep it, as it may be the only copy of other things."""
    for kept in set_aside_files(caller.journal_path):
        with salvaged(kept, kept.parent) as sound:
            if (found := _planned(plan, sound)) is not None:
                found.apply(sound)
            if not (found or erasure.ownership.is_everything):  # what cannot be read may hold it
                continue
            pruning.wipe(sound, rewrites=True)
            snapshot(sound.path or kept, kept)
        for suffix in ("-wal", "-shm", "-journal"):
            Path(f"{kept}{suffix}").unlink(missing_ok=True)


def _delete_backups(caller: Caller, erasure: Erasure, plan: Plan) -> None:
    """Delete each copy from before an upgrade that holds it. Only its own release could edit it."""
    for backup in sorted(backup_folder(caller.journal_path).glob("format-*.db")):
        try:
            if isinstance(erasure, Pruning):  # without upgrading a copy of the whole file
                with closing(connect_read_only(backup)) as db:
                    holds = any(
                        name in erasure.conversations
                        for (name,) in db.execute("SELECT id FROM conversations")
                    )
            else:
                with closing(Journal.read_only(backup)) as journal:
                    holds = bool(_planned(plan, journal))
        except (JournalError, sqlite3.Error):
            holds = False
        is_anyones = erasure.ownership.is_everything and isinstance(erasure, TextErasure)
        if holds or (is_anyones and _holds(backup, erasure.target)):
            backup.unlink()
            caller.warn(f"{backup.name}, the copy from before an upgrade, held it and was deleted")


def _planned(plan: Plan, journal: Journal) -> Erasure | None:
    with suppress(NotFound):  # the ref is younger than this copy
        return plan(journal)
    return None


def _erase_from_files(caller: Caller, erasure: Erasure) -> None:
    upstream = upstream_copies(caller)
    if erasure.touched or not isinstance(erasure, Pruning):
        upstream.apply(erasure)
    for path in upstream.files(reached_by(erasure)):
        _rewrite(path, erasure.target)
    for path in caller.journal_path.parent.glob("handoffs/*"):
        text = _read(path)
        if cites(text, erasure.retold if isinstance(erasure, TextErasure) else erasure.cited):
            path.unlink(missing_ok=True)
        elif _is_copy(text, erasure):
            _rewrite(path, erasure.target)
    for path in report_folder(caller).glob("*.html"):
        # A page cannot be edited, but it can be made again.
        if cites(text := _read(path), erasure.cited) or _is_copy(text, erasure):
            path.unlink(missing_ok=True)


def _is_copy(text: str, erasure: Erasure) -> bool:
    """Tell whether a handoff or a report was made from what is being erased."""
    places = {*erasure.touched, *(holder for holder, _ in erasure.wordings)}
    if isinstance(erasure, Pruning):
        places |= erasure.conversations
    is_about_it = cites(text, erasure.cited) or any(
        re.search(rf"(?<!\w){re.escape(place)}(?!\w)", text) for place in places if place in text
    )
    if not isinstance(erasure, TextErasure):
        return is_about_it
    holds = erasure.target.erased_from_excerpt(text) != text
    return holds and (is_about_it or erasure.ownership.is_everything)


def _read(path: Path) -> str:
    with suppress(FileNotFoundError, IsADirectoryError):
        return path.read_bytes().decode("utf-8", "surrogateescape")
    return ""


def _rewrite(path: Path, target: Target) -> None:
    """Erase it from a file in place, as a process may be appending to that."""
    if (erased := target.erased_from_excerpt(text := _read(path))) != text:
        path.write_bytes(erased.encode("utf-8", "surrogateescape"))


def _holds(path: Path, target: Target) -> bool:
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        head, tail = file.peek(), b""
        is_text = b"\0" not in head
        spellings = _spellings(target)
        if not (is_text or spellings):
            return head.startswith(b"SQLite format 3") and _has_row_with(path, target)
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            data = tail + chunk
            if (
                target.is_in(data.decode(errors="replace"))
                if is_text
                else _has_bytes(data, spellings)
            ):
                return True
            tail = data[-_OVERLAP_BYTES:]
    return False


def _spellings(target: Target) -> set[bytes]:
    """Return the bytes by which the text is known in a database's file, if it is long enough."""
    forms = {form for text in target.texts for form in (text, text.lower(), json.dumps(text)[1:-1])}
    least = min(map(len, target.texts), default=0)
    return {
        form.encode("utf-8", "surrogatepass").lower() for form in forms if least >= _TELLING_BYTES
    }


def _has_bytes(data: bytes, spellings: set[bytes]) -> bool:
    text = data.lower().decode("latin-1")
    for spelling in (each.decode("latin-1") for each in spellings):
        at = text.find(spelling)
        while at >= 0:
            if is_whole(text, at, at + len(spelling)):
                return True
            at = text.find(spelling, at + 1)
    return False


def _has_row_with(path: Path, target: Target) -> bool:
    """Search the prose in a database's rows. A text without a space is an id or a setting."""
    with suppress(sqlite3.Error), closing(connect_read_only(path)) as db:
        db.text_factory = partial(str, encoding="utf-8", errors="replace")
        for (table,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
        ).fetchall():
            rows = db.execute(f'SELECT * FROM "{table}"')
            if any(
                target.is_in([v for v in row if isinstance(v, str) and " " in v]) for row in rows
            ):
                return True
    return False
