"""The files besides the journal that `prune` and `erase` have to reach, and a search of bytes."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from functools import partial
from pathlib import Path

from magic_hermes_governor.erasure import Target, cites, pruning
from magic_hermes_governor.errors import JournalError
from magic_hermes_governor.journal import Journal, backup_folder, set_aside_files, snapshot
from magic_hermes_governor.repair import salvaged

from .caller import Caller

_CHUNK_BYTES = 1 << 19


def edit_journal_copies(caller: Caller, edit: Callable[[Journal], object]) -> None:
    """One that was set aside may be the only copy of other things, so it is salvaged and kept."""
    for kept in set_aside_files(caller.journal_path):
        with salvaged(kept, kept.parent) as sound:
            edit(sound)
            pruning.shrink(sound)
            snapshot(sound.path or kept, kept)
        for suffix in ("-wal", "-shm", "-journal"):
            Path(f"{kept}{suffix}").unlink(missing_ok=True)
    for backup in backup_folder(caller.journal_path).glob("format-*"):
        backup.unlink()  # only the release that wrote it could edit it
        caller.warn(f"{backup}, the copy from before an upgrade, was deleted")


def handoffs(caller: Caller) -> list[Path]:
    return sorted(caller.journal_path.parent.glob("handoffs/*"))


def delete_handoffs(caller: Caller, refs: Set[str]) -> None:
    for path in handoffs(caller):
        if cites(path.read_text(encoding="utf-8", errors="replace"), refs):
            path.unlink()


def report_folder(caller: Caller) -> Path:
    return caller.journal_path.with_name("reports")


def delete_reports(caller: Caller) -> None:
    """A page holds text cut and escaped past recognition, and can be made again."""
    for path in report_folder(caller).glob("*.html"):
        path.unlink()


def erase_from_file(path: Path, target: Target) -> None:
    """In place: a process may be appending to it."""
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    erased = Target([*target.texts, *target.pieces_in(text)]).erased_from(text)
    if erased != text:
        path.write_bytes(erased.encode("utf-8", "surrogateescape"))


def shrink(caller: Caller) -> None:
    try:
        if not pruning.shrink(caller.writable_journal):
            caller.warn("another process is reading the journal; the file shrinks when it is done")
    except JournalError as error:
        caller.warn(f"it is erased, but the file could not be rewritten: {error}")


def holding(paths: Iterable[Path], target: Target) -> list[Path]:
    """Those whose bytes have it. Reading a database this way drops this process's locks on it."""
    return [path for path in paths if _holds(path, target)]


def _holds(path: Path, target: Target) -> bool:
    decoder, tail = codecs.getincrementaldecoder("utf-8")("replace"), ""
    overlap = max(map(len, target.spellings), default=1)
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        for chunk in iter(partial(file.read, _CHUNK_BYTES + overlap), b""):
            text = tail + decoder.decode(chunk)
            if target.is_in(text):
                return True
            tail = text[-overlap:]
    return False
