"""`prune`: erase whole conversations."""

from __future__ import annotations

import argparse
import re
import time
from contextlib import closing
from pathlib import Path

from magic_hermes_governor.erasure import Summary, Target, pruning
from magic_hermes_governor.hermes_db import deleted_in_hermes
from magic_hermes_governor.journal import Journal, conversation_of
from magic_hermes_governor.language import age_seconds
from magic_hermes_governor.transfer import EARLIER

from ..magic_context.erasure import UpstreamCopies
from . import copies
from .caller import Caller
from .command import (
    YES,
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    counted,
)


def _run(caller: Caller, options: Options) -> Result:
    with closing(Journal.read_only(caller.journal_path)) as journal:
        chosen = _choose(caller.home, journal, options)
    names = {summary.id for summary in chosen}
    messages = sum(summary.messages for summary in chosen)
    what = f"{counted(len(chosen), 'conversation')} with {counted(messages, 'message')}"
    lines = [*map(_describe, chosen)]
    if names and options.older_than is not None and not options.dry_run:
        lines = caller.confirm(lines, f"Erase {what}?")
    freed = _erase(caller, names) if names and not options.dry_run else 0
    outcome = f"Would erase {what}."
    if not options.dry_run:
        outcome = f"Erased {what}, and freed {freed / 1e6:,.1f} MB."
    result = {"sessions": [summary.id for summary in chosen], "messages": messages}
    return Result(
        result | {"freed_bytes": freed, "dry_run": options.dry_run},
        [*lines, outcome if chosen else "Nothing to erase."],
    )


def _read_age(typed: str) -> float:
    """Return an age in seconds. A bare number is days."""
    seconds = (
        age_seconds(typed) if re.search(r"[a-zA-Z]", typed) else age_seconds(f"{typed.strip()}d")
    )
    if seconds is None:
        raise argparse.ArgumentTypeError(f"{typed!r} is not an age such as 12h, 90d, 8w, 6mo or 1y")
    return seconds


PRUNE = CommandSpec(
    _run,
    [
        Option(
            "--older-than",
            "conversations idle for this long, such as 12h, 90d, 8w, 6mo or 1y",
            "AGE",
            _read_age,
        ),
        Option("--session", "this conversation; may repeat", "ID", str, repeats=True),
        Option("--dry-run", "list them, and erase nothing"),
        YES,
    ],
    epilog="What was deleted in Hermes is always erased, also with no option.",
)


def _choose(home: Path, journal: Journal, options: Options) -> list[Summary]:
    names = deleted_in_hermes(home, journal)
    summaries = pruning.summaries(journal)
    for session in options.session:
        if not (conversation := session.isprintable() and conversation_of(journal, session)):
            raise CommandError(f"there is no session {session!r}; see `magic-hermes sessions`")
        names |= {conversation, conversation + EARLIER}
    before = 0 if options.older_than is None else time.time() - options.older_than
    names = pruning.with_delegated(journal, names | {s.id for s in summaries if s.updated < before})
    return [summary for summary in summaries if summary.id in names]


def _erase(caller: Caller, names: set[str]) -> int:
    """The journal comes last: as long as it has them, the command can be run again."""
    before, journal = _size(caller.journal_path), caller.writable_journal
    others = {summary.id for summary in pruning.summaries(journal)} - names
    upstream = UpstreamCopies(caller.warn)
    upstream.delete(names, others)
    copies.edit_journal_copies(caller, lambda copy: pruning.erase(copy, names))
    removed = pruning.erase(journal, names)
    copies.delete_handoffs(caller, removed.refs)
    copies.delete_reports(caller)
    if removed.quotations:
        upstream.replace_text(None, Target(removed.quotations).erased_from)
    copies.shrink(caller)
    return max(before - _size(caller.journal_path), 0)


def _size(path: Path) -> int:
    return sum(part.stat().st_size for part in (path, Path(f"{path}-wal")) if part.exists())


def _describe(summary: Summary) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(summary.updated))
    return f"{summary.id}  {day}  {counted(summary.messages, 'message')}"
