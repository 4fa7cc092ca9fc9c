"""`magic-hermes prune`."""

from __future__ import annotations

import argparse
import re
import time
from contextlib import closing
from pathlib import Path

from magic_hermes_governor.erasure import Summary, Target, pruning
from magic_hermes_governor.journal import Journal, conversation_of
from magic_hermes_governor.transfer import EARLIER, deleted_in_hermes

from ..magic_context.erasure import UpstreamCopies
from . import copies
from .context import CommandError, Context, attach
from .wording import counted

_HOURS = {"h": 1, "hour": 1, "": 24, "d": 24, "day": 24, "w": 168, "week": 168}
_HOURS |= {"mo": 720, "month": 720, "y": 8_760, "year": 8_760}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "What was deleted in Hermes is always erased, also with no option."
    parser.add_argument(
        "--older-than",
        type=_seconds,
        metavar="AGE",
        help="conversations idle for this long, such as 12h, 90d, 8w, 6mo or 1y",
    )
    parser.add_argument(
        "--session", action="append", default=[], metavar="ID", help="this conversation; may repeat"
    )
    parser.add_argument("--dry-run", action="store_true", help="list them, and erase nothing")
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    with closing(Journal.read_only(context.journal_path)) as journal:
        chosen = _choose(context.home, journal, arguments)
    names = {summary.id for summary in chosen}
    freed = _erase(context, names) if names and not arguments.dry_run else 0
    messages = sum(summary.messages for summary in chosen)
    what = f"{counted(len(chosen), 'conversation')} with {counted(messages, 'message')}"
    outcome = f"Would erase {what}."
    if not arguments.dry_run:
        outcome = f"Erased {what}, and freed {freed / 1e6:,.1f} MB."
    result = {"sessions": [summary.id for summary in chosen], "messages": messages}
    context.show(
        result | {"freed_bytes": freed, "dry_run": arguments.dry_run},
        [*map(_describe, chosen), outcome if chosen else "Nothing to erase."],
    )


def _choose(home: Path, journal: Journal, arguments: argparse.Namespace) -> list[Summary]:
    names = deleted_in_hermes(home, journal)
    summaries = pruning.summaries(journal)
    for session in arguments.session:
        if not (conversation := session.isprintable() and conversation_of(journal, session)):
            raise CommandError(f"there is no session {session!r}; see `magic-hermes sessions`")
        names |= {conversation, conversation + EARLIER}
    before = 0 if arguments.older_than is None else time.time() - arguments.older_than
    names = pruning.with_delegated(journal, names | {s.id for s in summaries if s.updated < before})
    return [summary for summary in summaries if summary.id in names]


def _erase(context: Context, names: set[str]) -> int:
    """The journal comes last: as long as it has them, the command can be run again."""
    before, journal = _size(context.journal_path), context.writable_journal
    others = {summary.id for summary in pruning.summaries(journal)} - names
    upstream = UpstreamCopies(context.warn)
    upstream.delete(names, others)
    copies.edit_journal_copies(context, lambda copy: pruning.erase(copy, names))
    removed = pruning.erase(journal, names)
    copies.delete_handoffs(context, removed.refs)
    copies.delete_reports(context)
    if removed.quotations:
        upstream.replace_text(None, Target(removed.quotations).erased_from)
    copies.shrink(context)
    return max(before - _size(context.journal_path), 0)


def _size(path: Path) -> int:
    return sum(part.stat().st_size for part in (path, Path(f"{path}-wal")) if part.exists())


def _describe(summary: Summary) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(summary.updated))
    return f"{summary.id}  {day}  {counted(summary.messages, 'message')}"


def _seconds(age: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]{3,5}?(?=s$)|[a-z]*)s?", age.strip().lower())
    if not match or match[2] not in _HOURS:
        raise argparse.ArgumentTypeError(f"{age!r} is not an age such as 12h, 90d, 8w, 6mo or 1y")
    return float(match[1]) * _HOURS[match[2]] * 3_600
