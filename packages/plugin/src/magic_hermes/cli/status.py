"""`status`, `sessions` and `receipts`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation.status import (
    Json,
    dated,
    describe_fold,
    describe_status,
    status_of,
    timestamp,
)
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.records import unpack
from magic_hermes_governor.journal.tables import read_events
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.redaction import mask
from magic_hermes_store import StoreError

from ..magic_context.session import upstream_session_id
from ..profile.memories import find_runtime, store_of
from .context import Context, attach
from .options import count

_TITLE_CHARS = 60
_LAST_MESSAGE = "FROM branches WHERE conversation = c.id ORDER BY ordinal DESC LIMIT 1"
_CONVERSATIONS = f"""
    SELECT c.id, owner, created, updated, (SELECT ordinal {_LAST_MESSAGE}),
        (SELECT scope FROM messages WHERE id = (SELECT message {_LAST_MESSAGE})),
        (SELECT value FROM state WHERE conversation = c.id AND name = 'delegated by') AS parent
    FROM conversations c
"""


def configure_status(parser: argparse.ArgumentParser) -> None:
    _add_session(parser)
    attach(parser, _status)


def configure_sessions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=count, default=-1, metavar="N", help="only the latest N")
    attach(parser, _sessions)


def configure_receipts(parser: argparse.ArgumentParser) -> None:
    _add_session(parser)
    parser.add_argument("--limit", type=count, default=0, metavar="N", help="only the latest N")
    attach(parser, _receipts)


def _add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--session", metavar="ID", help="default: the latest conversation")


def _status(context: Context, arguments: argparse.Namespace) -> None:
    runtime, conversation = find_runtime(context), _chosen(context, arguments.session)
    described = context.journal.query(f"{_CONVERSATIONS} WHERE c.id = ?", [conversation])
    scope = described[0][5] if described and described[0][5] else context.scope.key
    transcript = Transcript(context.journal, conversation, scope=scope)
    status = status_of(transcript, "magic-context" if runtime else "embedded")
    if runtime:
        try:
            _add_historian(status, transcript, runtime)
        except StoreError as error:
            context.warn(f"the historian's state is unknown: {error}")
    context.show(status, [describe_status(status)])


def _add_historian(status: Json, transcript: Transcript, runtime: bridge.Runtime) -> None:
    if (session := upstream_session_id(transcript)) is None:
        return
    seen = store_of(runtime).historian(session)
    status["historian"] = {
        "summaries": seen.summaries,
        "backlog": len(transcript.entries) - seen.covers(transcript.entries),
        "running": seen.running,
        "failures": seen.failures,
    }
    if seen.failures and seen.last_error:
        errors = filter(None, [status["last_error"], dated(seen.last_failure, seen.last_error)])
        status["last_error"] = max(errors, key=lambda error: error["time"])


def _sessions(context: Context, arguments: argparse.Namespace) -> None:
    rows = context.journal.query(
        f"{_CONVERSATIONS} ORDER BY updated DESC LIMIT ?", [arguments.limit]
    )
    sessions = [
        {
            "session": name,
            "scope": scope or "",
            "user": owner or None,
            "delegated_by": json.loads(parent or "null"),
            "messages": messages or 0,
            "created": timestamp(created),
            "updated": timestamp(updated),
            "title": _title(context.journal, name),
        }
        for name, owner, created, updated, messages, scope, parent in rows
    ]
    context.show(sessions, map(_session_lines, sessions) if sessions else ["No conversation yet."])


def _title(journal: Journal, conversation: str) -> str:
    first = journal.query(
        "SELECT body FROM branches b JOIN messages ON id = message"
        " WHERE b.conversation = ? AND role = 'user' ORDER BY ordinal LIMIT 1",
        [conversation],
    )
    line = " ".join(mask(unpack(first[0][0]).text[:10_000]).split()) if first else ""
    return line if len(line) <= _TITLE_CHARS else f"{line[:_TITLE_CHARS]}…"


def _session_lines(session: Json) -> str:
    fields = [session["session"], session["updated"], f"{session['messages']:,} messages"]
    fields.append(session["scope"])
    fields += [f"user {session['user']}"] * bool(session["user"])
    fields += [f"delegated by {session['delegated_by']}"] * bool(session["delegated_by"])
    return f"{'  '.join(fields)}\n    {session['title']}"


def _receipts(context: Context, arguments: argparse.Namespace) -> None:
    conversation = _chosen(context, arguments.session)
    receipts = [
        {"session": conversation, "time": timestamp(fold.created), **fold.body}
        for fold in read_events(context.journal, conversation, "fold")[-arguments.limit :]
    ]
    lines = [line for receipt in receipts for line in _receipt_lines(receipt)]
    context.show(receipts, lines or ["Nothing has been folded."])


def _receipt_lines(receipt: Json) -> Iterator[str]:
    yield f"{receipt['time']}  at message {receipt['ordinal']:,}, {describe_fold(receipt)}"
    if digested := receipt["digested"]:
        yield f"    messages {digested[0]}-{digested[1]} left the request"
    for each in receipt["shortened"]:
        yield (
            f"    message {each['ordinal']} went from {each['tokens_before']:,}"
            f" to {each['tokens_after']:,} tokens ({each['ref']})"
        )


def _chosen(context: Context, session: str | None) -> str:
    """By default the latest that someone took part in. Empty if there is none."""
    if session is not None:
        return context.conversation(session)
    latest = context.journal.query(
        f"{_CONVERSATIONS} WHERE parent IS NULL ORDER BY updated DESC LIMIT 1"
    )
    return str(latest[0][0]) if latest else ""
