"""`prune`: erase whole conversations."""

from __future__ import annotations

import argparse
import math
import re
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from magic_hermes_governor.erasure import ConversationSummary, Pruning, pruning
from magic_hermes_governor.hermes_db import deleted_in_hermes
from magic_hermes_governor.journal import Journal, conversation_of, has_residue
from magic_hermes_governor.language import age_seconds
from magic_hermes_governor.transfer import EARLIER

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

_RESIDUE = (
    "the file of so large an index still holds those words; Hermes clears them when it next"
    " starts, and `magic-hermes prune` does it now"
)


def _run(caller: Caller, options: Options) -> Result:
    with closing(Journal.read_only(caller.journal_path)) as journal:
        chosen, is_unfinished = _choose(caller.home, journal, options), has_residue(journal)
    names = {summary.id for summary in chosen}
    messages = sum(summary.messages for summary in chosen)
    what = f"{counted(len(chosen), 'conversation')} with {counted(messages, 'message')}"
    lines = [*map(_describe, chosen)]
    if names and options.older_than is not None and not options.dry_run:
        lines = caller.confirm(lines, f"Erase {what}?")
    freed = 0
    if (names or is_unfinished) and not options.dry_run:
        freed = _erase(caller, names, may_defer=bool(options.session))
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


def _choose(home: Path, journal: Journal, options: Options) -> list[ConversationSummary]:
    names = deleted_in_hermes(home, journal)
    for session in options.session:
        if not (conversation := session.isprintable() and conversation_of(journal, session)):
            raise CommandError(f"there is no session {session!r}; see `magic-hermes sessions`")
        names |= {conversation, conversation + EARLIER}
    if options.older_than is not None:
        names |= pruning.idle_since(journal, time.time() - options.older_than)
    return pruning.summaries(journal, pruning.with_delegated(journal, names))


def _erase(caller: Caller, names: set[str], *, may_defer: bool) -> int:
    """Erase these conversations, finish what an earlier run left, and count the bytes freed."""
    before, journal = _size(caller.journal_path), caller.writable_journal
    if names:
        others = pruning.idle_since(journal, math.inf) - names
        copies.upstream_copies(caller).delete(names, others)
        plan = partial(Pruning, conversations=names)
        copies.erase_everywhere(caller, plan(journal), plan)
    else:
        pruning.remove_orphans(journal)
    copies.wipe(caller, may_defer=may_defer)
    if has_residue(journal):
        caller.warn(_RESIDUE)
    return max(before - _size(caller.journal_path), 0)


def _size(path: Path) -> int:
    return sum(part.stat().st_size for part in (path, Path(f"{path}-wal")) if part.exists())


def _describe(summary: ConversationSummary) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(summary.updated))
    return f"{summary.id}  {day}  {counted(summary.messages, 'message')}"
