"""`erase`: remove a text or a message from every copy."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from magic_hermes_governor.erasure import (
    LEAST_CHARS,
    ErasedCopy,
    Erasure,
    FactErasure,
    MessageErasure,
    Ownership,
    Target,
    TextErasure,
    allow,
)
from magic_hermes_governor.journal import FACT_REF, MARK, MESSAGE_REF, Journal, has_residue
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import one_line
from magic_hermes_governor.viewer import Reader

from ..magic_context.memories import as_fact, store_of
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
    UsageError,
    counted,
)
from .sync import send_erasure

_QUESTION = "Erase it?"
_NO_COPY = "There is no copy of that."
OwnershipIn = Callable[[Journal], Ownership]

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


def _run(caller: Caller, options: Options) -> Result:
    if caller.chat:
        return _run_in_chat(caller, options)
    named, owned_in = _named(options.what), _ownership(caller, options)
    if options.allow:
        return _allow(caller, named, owned_in)
    plan = partial(_plan, caller, named, owned_in)
    with closing(Journal.read_only(caller.journal_path)) as journal:
        erasure, is_unfinished = plan(journal), has_residue(journal)
    rows, files = copies.upstream_copies(caller).count(erasure), _files_holding(caller, erasure)
    lines = [*_found(erasure, rows, files)]
    sessions, hermes_files = _in_hermes(caller, erasure)
    is_found = bool(
        erasure
        or rows
        or files
        or (isinstance(erasure, TextErasure) and (sessions or hermes_files))
    )
    left = files
    if is_found and not options.dry_run:
        _refuse_a_common_word(erasure, wanted=options.force)
        lines = caller.confirm(lines, _QUESTION)
        copies.erase_everywhere(caller, erasure, plan)
        send_erasure(caller, erasure)
        left = _wipe(caller, erasure)
        lines += _outcome(caller, erasure, left)
    elif is_unfinished and not options.dry_run:  # an earlier run was killed
        left = _wipe(caller, erasure)
    data = {
        "copies": [copy._asdict() | {"text": _excerpt(copy)} for copy in erasure.copies],
        "store_rows": sum(rows.values()),
        "remains_in": list(map(str, left)),
        "hermes_sessions": sessions,
        "hermes_files": list(map(str, hermes_files)),
        "dry_run": options.dry_run,
    }
    if not is_found:
        lines = [_NO_COPY]
    elif sessions or hermes_files:
        lines += ["Hermes keeps copies of its own:"]
        lines += [f"  hermes sessions delete {session}" for session in sessions]
        lines += [f"  {path}" for path in hermes_files]
    if isinstance(erasure, TextErasure) and erasure.in_longer_words:
        count = counted(erasure.in_longer_words, "message")
        lines.append(f"It is part of a longer word or number in {count}. Those stay as they are.")
    return Result(data, lines, exit_code=int(bool(left) and not options.dry_run))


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
        Option("--force", "also a short text with many copies", alias="--all"),
        YES,
        Option("--allow", "let an erased text be said again"),
        Option(
            "--session",
            "only what belongs to that conversation's person or chat",
            "ID",
            str,
            only="shell",
        ),
        Option(
            "--speaker",
            "in a shared chat, only what this member wrote",
            "PLATFORM:ID",
            str,
            only="shell",
        ),
    ],
)


def _run_in_chat(caller: Caller, options: Options) -> Result:
    stored = caller.chat.snapshot() if caller.chat else None
    if not (caller.chat and stored and stored.entries and stored.owner == caller.viewer.reader):
        return Result(None, [NO_CONVERSATION])
    caller.chat.save()
    flags = [each.name for each in ERASE.options if getattr(options, each.dest) is True]
    if caller.viewer.is_shared:
        speaker = Reader(caller.author.removeprefix("user").strip())
        if not speaker:
            raise CommandError(
                "this chat does not say who you are, so nothing in it counts as yours"
            )
        if not speaker.is_owner(caller.viewer.owners):
            flags.append(f"--speaker={speaker}")
    if not (options.yes or options.dry_run or options.allow):
        preview = _run_apart(caller, options.what, [*flags, "--dry-run"])
        if preview.exit_code or _NO_COPY in preview.lines:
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


def _ownership(caller: Caller, options: Options) -> OwnershipIn:
    if options.session is None:
        if options.speaker:
            raise UsageError("--speaker needs --session")
        return lambda _: Ownership()
    viewer = caller.viewer_of_conversation(caller.find_conversation(options.session))
    caller.journal.close()
    return lambda journal: Ownership.of(journal, viewer, options.speaker or "")


def _plan(caller: Caller, named: str, owned_in: OwnershipIn, journal: Journal) -> Erasure:
    if MESSAGE_REF.fullmatch(named):
        return MessageErasure(journal, owned_in(journal), named)
    if FACT_REF.fullmatch(named):
        return FactErasure(journal, owned_in(journal), named, _upstream_wording(caller, named))
    if not (target := Target.of_text(named)).eraser.patterns:
        raise CommandError(f"name a text of at least {LEAST_CHARS} characters")
    return TextErasure(journal, owned_in(journal), target)


def _upstream_wording(caller: Caller, ref: str) -> str:
    """Return the words of the memory that has this ref in Magic Context's store, if one has."""
    found, runtime = FACT_REF.fullmatch(ref), caller.profile.runtime
    stored = found and runtime and store_of(runtime).memory(int(found["id"]), archived_too=True)
    return memory.content if stored and (memory := as_fact("memory", stored)).ref == ref else ""


def _allow(caller: Caller, text: str, owned_in: OwnershipIn) -> Result:
    journal = caller.writable_journal if caller.journal_path.exists() else None
    if not (journal and allow(journal, text, owned_in(journal))):
        raise CommandError("that text was not erased")
    return Result({"allowed": True}, ["It may be said again, also by what Hermes still has of it."])


def _refuse_a_common_word(erasure: Erasure, *, wanted: bool) -> None:
    is_short = any(len(text) < _SHORT_CHARS for text in erasure.target.texts)
    if is_short and len(erasure.copies) > _MANY and not wanted:
        raise CommandError(
            f"that short text is in {len(erasure.copies):,} places, and nothing was erased;"
            " see them with --dry-run, and erase them with --force"
        )


def _searches_files(erasure: Erasure) -> bool:
    """A file may hold the same words for others, of which a gateway user must not learn."""
    return isinstance(erasure, TextErasure) and erasure.ownership.is_everything


def _files_holding(caller: Caller, erasure: Erasure) -> list[Path]:
    if not _searches_files(erasure):
        return []
    upstream = copies.upstream_copies(caller)
    ours = [*sorted(caller.journal_path.parent.rglob("*")), *upstream.files(None)]
    ours += [part for store in upstream.stores for part in (store, Path(f"{store}-wal"))]
    return copies.holding(ours, erasure.target)


def _in_hermes(caller: Caller, erasure: Erasure) -> tuple[list[str], list[Path]]:
    """Return the sessions and the files in which Hermes keeps copies of its own."""
    files = (path for pattern in _HERMES_FILES for path in caller.home.glob(pattern))
    held = copies.holding(sorted(files), erasure.target) if _searches_files(erasure) else []
    return sorted(erasure.hermes_sessions), held


def _wipe(caller: Caller, erasure: Erasure) -> list[Path]:
    """Clear the journal's file of what was erased, and return the files that still have it."""
    for rewrites in (False, True):  # rewriting a large file keeps Hermes waiting
        copies.wipe(caller, rewrites=rewrites)
        caller.writable_journal.close()
        del caller.writable_journal
        left = _files_holding(caller, erasure)
        if caller.journal_path not in left:
            break
    return [*dict.fromkeys([*left, *copies.upstream_copies(caller).count(erasure)])]


def _found(erasure: Erasure, rows: dict[Path, int], files: list[Path]) -> Iterator[str]:
    for copy in erasure.copies[:_MANY]:
        yield f"{copy.ref}  {copy.holder}  {copy.kind}: {_excerpt(copy)}"
    if len(erasure.copies) > _MANY:
        yield f"and {len(erasure.copies) - _MANY:,} more"
    for store, count in rows.items():
        name = store if erasure.ownership.is_everything else "Magic Context's store"
        yield f"{name}  {counted(count, 'row')}"
    yield from (str(path) for path in files if path not in rows)


def _outcome(caller: Caller, erasure: Erasure, left: list[Path]) -> Iterator[str]:
    if not isinstance(erasure, TextErasure):
        yield "Erased, with what quotes it. The same words elsewhere stay, and may be said again."
    elif erasure.ownership.keys:
        yield "Erased. It will not be recorded or sent again."
    else:
        yield "Erased from what you wrote here, and from the replies to it."
    for path in left:
        yield f"NOT ERASED from {path}: another program's rows hold it, or one is reading the file"
    if (
        isinstance(erasure, MessageErasure)
        and erasure.ownership.is_everything
        and erasure.target.texts
    ):
        with closing(Journal.read_only(caller.journal_path)) as journal:
            erasure = TextErasure(journal, erasure.ownership, erasure.target)
        yield from (f"Still in {copy.ref}  {copy.holder}" for copy in erasure.copies[:_MANY])
        left = _files_holding(caller, erasure)
        if erasure.copies:
            return
    if _searches_files(erasure) and not left:
        yield "A search of our files, and of Magic Context's store, finds no copy."


def _excerpt(copy: ErasedCopy) -> str:
    text = mask(copy.text)
    start = max(text.find(MARK) - _AROUND_CHARS, 0)
    return ("…" if start else "") + one_line(text[start:], 2 * _AROUND_CHARS + len(MARK))
