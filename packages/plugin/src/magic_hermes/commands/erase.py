"""`erase`: remove a text or a message from every copy."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from magic_hermes_governor.erasure import LEAST_CHARS, ErasedCopy, Target, erasure
from magic_hermes_governor.hermes_db import read_host_rows, sessions_of
from magic_hermes_governor.journal import MARK, Journal, conversation_info
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import one_line
from magic_hermes_governor.viewer import PROFILE, Reader, Viewer

from ..magic_context.erasure import UpstreamCopies
from . import copies
from .caller import NO_CONVERSATION, Caller
from .command import (
    YES,
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    counted,
)

_QUESTION = "Erase it?"
_NO_COPY = "There is no copy of that."
_SHORT_CHARS = 12
_MANY = 20
_AROUND_CHARS = 40
_HERMES_FILES = ["*.db", "*.db-wal", ".hermes_history", "*.md", "memories/*", "logs/*"]
_HERMES_FILES += [
    "sessions/**/*",
    "pastes/*",
    "cron/**/*",
    "state-snapshots/**/*",
    "skills/**/*.md",
]


@dataclass
class Survey:
    """Where a text is."""

    stored: list[ErasedCopy]
    rows: dict[Path, int]
    """Of Magic Context's stores."""
    files: list[Path]
    """Ours and the stores, by their bytes."""
    hermes_sessions: list[str]
    hermes_files: list[Path]

    def __bool__(self) -> bool:
        return any(vars(self).values())


def _run(caller: Caller, options: Options) -> Result:
    if caller.chat:
        return _run_in_chat(caller, options)
    named, viewer = _named(options.what), _viewer(caller, options.session)
    if options.allow:
        return _allow(caller, named, viewer)
    with closing(Journal.read_only(caller.journal_path)) as journal:
        target = erasure.target_of(journal, named, viewer)
    if not (target.texts or target.images):
        raise CommandError(f"name a text of at least {LEAST_CHARS} characters")
    before = after = _survey(caller, target, viewer)
    lines = list(_found(before))
    if before and not options.dry_run:
        _refuse_a_common_word(target, before, wanted=options.all)
        lines = caller.confirm(lines, _QUESTION)
        _erase(caller, target, viewer, before)
        after = _survey(caller, target, viewer)
        lines += _outcome(after, is_proved=not viewer.reader)
    return Result(
        {
            "copies": [copy._asdict() | {"text": _excerpt(copy)} for copy in before.stored],
            "store_rows": sum(before.rows.values()),
            "remains_in": list(map(str, after.files)),
            "hermes_sessions": after.hermes_sessions,
            "hermes_files": list(map(str, after.hermes_files)),
            "dry_run": options.dry_run,
        },
        [*lines, *_in_hermes(after)] if before else [_NO_COPY],
        exit_code=int(not options.dry_run and bool(after.stored or after.rows or after.files)),
    )


ERASE = CommandSpec(
    _run,
    [
        Text(
            "what",
            "the text, in any case, or a message's or memory's ref; - reads standard input",
            "TEXT|REF",
            str,
            required=True,
        ),
        Option("--dry-run", "show the copies, and erase nothing"),
        Option("--all", "also a short text with many copies"),
        YES,
        Option("--allow", "let an erased text be said again"),
        Option(
            "--session",
            "only what belongs to that conversation's person or chat",
            "ID",
            str,
            only="shell",
        ),
    ],
)


def _run_in_chat(caller: Caller, options: Options) -> Result:
    if not (caller.chat and caller.chat.snapshot().entries):
        return Result(None, [NO_CONVERSATION])
    flags = [each.name for each in ERASE.options if getattr(options, each.dest) is True]
    if not (options.yes or options.dry_run or options.allow):
        preview = _run_apart(caller, options.what, [*flags, "--dry-run"])
        if preview.exit_code or preview.lines == [_NO_COPY]:
            return preview
        caller.confirm(list(preview.lines), _QUESTION)
    return _run_apart(caller, options.what, flags)


def _run_apart(caller: Caller, what: str, flags: list[str]) -> Result:
    """Run in a new process, as reading a database's bytes here would drop Hermes' locks on it."""
    if caller.home.parent.name != "profiles":
        flags.append("--profile=default")
    command = ["-m", "magic_hermes.cli", "erase", "-", f"--session={caller.chat_id}", *flags]
    done = subprocess.run(
        [sys.executable, *command],
        input=what,
        cwd=caller.journal_path.parent,  # `-m` imports from the current folder
        env={**os.environ, "HERMES_HOME": str(caller.home), "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return Result(None, (done.stdout + done.stderr).splitlines(), exit_code=done.returncode)


def _named(what: str) -> str:
    text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape") if what == "-" else what
    text = text.replace("\r\n", "\n").strip()
    if len(text) >= LEAST_CHARS and text.lower() in MARK:
        raise CommandError(f"{MARK} is what stands in the place of erased text")
    return text


def _viewer(caller: Caller, session: str | None) -> Viewer:
    if session is None:
        return caller.profile.viewer_of(PROFILE)
    info = conversation_info(caller.journal, caller.find_conversation(session))
    caller.journal.close()
    if info is None:
        raise CommandError(f"there is no session {session!r}; see `magic-hermes sessions`")
    return replace(caller.profile.viewer_of(info.scope), reader=Reader(info.owner))


def _allow(caller: Caller, text: str, viewer: Viewer) -> Result:
    if not (caller.journal_path.exists() and erasure.allow(caller.writable_journal, text, viewer)):
        raise CommandError("that text was not erased")
    return Result({"allowed": True}, ["It may be said again, also by what Hermes still has of it."])


def _refuse_a_common_word(target: Target, found: Survey, *, wanted: bool) -> None:
    is_short = min(map(len, target.texts), default=_SHORT_CHARS) < _SHORT_CHARS
    if is_short and len(found.stored) > (1 if target.ref else _MANY) and not wanted:
        raise CommandError(
            f"that short text is in {len(found.stored):,} places, and nothing was erased;"
            " see them with --dry-run, and erase them with --all"
        )


def _survey(caller: Caller, target: Target, viewer: Viewer) -> Survey:
    """Whether others have said it too is not for one gateway user to learn, so no file is named."""
    with closing(Journal.read_only(caller.journal_path)) as journal:
        stored = erasure.find(journal, target, viewer)
        theirs = erasure.conversations_of(journal, viewer) if viewer.reader else None
        sessions = None if theirs is None else sessions_of(journal, theirs)
    upstream = UpstreamCopies(caller.warn)
    rows = upstream.count_text(theirs, target.erased_from)
    hosted = {
        row["session_id"] for row in read_host_rows(caller.home, sessions) if target.is_in(row)
    }
    if viewer.reader:
        return Survey(stored, rows, [], sorted(hosted), [])
    ours = [*sorted(caller.journal_path.parent.rglob("*")), *upstream.files(None)]
    ours += [part for store in upstream.stores for part in (store, Path(f"{store}-wal"))]
    hermes = sorted(path for pattern in _HERMES_FILES for path in caller.home.glob(pattern))
    files = copies.holding(ours, target), copies.holding(hermes, target)
    return Survey(stored, rows, files[0], sorted(hosted), files[1])


def _erase(caller: Caller, target: Target, viewer: Viewer, found: Survey) -> None:
    journal = caller.writable_journal
    theirs = erasure.conversations_of(journal, viewer) if viewer.reader else None
    copies.edit_journal_copies(caller, lambda copy: erasure.erase(copy, target, viewer))
    quoted = erasure.erase(journal, target, viewer)
    copies.shrink(caller)
    journal.close()
    upstream = UpstreamCopies(caller.warn)
    upstream.replace_text(theirs, quoted.erased_from)
    copies.delete_reports(caller)
    if target.ref or viewer.reader:
        copies.delete_handoffs(caller, {copy.ref for copy in found.stored})
    for path in [*upstream.files(theirs), *([] if viewer.reader else copies.handoffs(caller))]:
        copies.erase_from_file(path, target)


def _found(found: Survey) -> Iterator[str]:
    for copy in found.stored[:_MANY]:
        yield f"{copy.ref}  {copy.holder}  {copy.kind}: {_excerpt(copy)}"
    if len(found.stored) > _MANY:
        yield f"and {len(found.stored) - _MANY:,} more"
    for store, count in found.rows.items():
        yield f"{store}  {counted(count, 'row')}"
    yield from (str(path) for path in found.files if path not in found.rows)


def _outcome(left: Survey, *, is_proved: bool) -> Iterator[str]:
    yield "Erased. It will not be recorded or sent again."
    yield from (f"NOT ERASED from {copy.ref}" for copy in left.stored)
    for path in {**left.rows, **dict.fromkeys(left.files)}:
        yield f"NOT ERASED from {path}: another program's rows hold it, or one is reading the file"
    if is_proved and not left.files:
        yield "A search of the bytes of our files, and of Magic Context's store, finds no copy."


def _in_hermes(found: Survey) -> Iterator[str]:
    if found.hermes_sessions or found.hermes_files:
        yield "Hermes keeps copies of its own:"
    yield from (f"  hermes sessions delete {session}" for session in found.hermes_sessions)
    yield from (f"  {path}" for path in found.hermes_files)


def _excerpt(copy: ErasedCopy) -> str:
    text = mask(copy.text)
    start = max(text.find(MARK) - _AROUND_CHARS, 0)
    return ("…" if start else "") + one_line(text[start:], 2 * _AROUND_CHARS + len(MARK))
