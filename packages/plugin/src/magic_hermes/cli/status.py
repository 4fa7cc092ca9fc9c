"""`status`, `sessions` and `receipts`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import (
    Json,
    dated,
    describe_fold,
    describe_status,
    status_of,
    timestamp,
)
from magic_hermes_governor.journal import (
    conversation_info,
    first_prompt,
    latest_conversations,
    read_events,
)
from magic_hermes_governor.secrets import mask
from magic_hermes_governor.text import one_line
from magic_hermes_governor.transcript import Transcript
from magic_hermes_store import StoreError

from ..magic_context.entries import summarised_count
from ..magic_context.memories import store_of
from ..magic_context.session import upstream_session_id
from .context import Context, attach
from .options import count
from .wording import counted

_TITLE_CHARS = 60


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
    runtime, conversation = context.profile.runtime, _chosen(context, arguments.session)
    info = conversation_info(context.journal, conversation)
    scope = info.scope if info and info.scope else context.viewer.scope.key
    transcript = Transcript(context.journal, conversation, scope=scope)
    search = context.profile.search.progress(context.journal)
    status = status_of(transcript, "magic-context" if runtime else "embedded", search)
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
        "backlog": len(transcript.entries) - summarised_count(seen, transcript.entries),
        "running": seen.running,
        "failures": seen.failures,
    }
    if seen.failures and seen.last_error:
        errors = filter(None, [status["last_error"], dated(seen.last_failure, seen.last_error)])
        status["last_error"] = max(errors, key=lambda error: error["time"])


def _sessions(context: Context, arguments: argparse.Namespace) -> None:
    sessions = [
        {
            "session": each.id,
            "scope": each.scope,
            "user": each.owner or None,
            "delegated_by": each.delegated_by,
            "messages": each.messages,
            "created": timestamp(each.created),
            "updated": timestamp(each.updated),
            "title": one_line(mask(first_prompt(context.journal, each.id)[:10_000]), _TITLE_CHARS),
        }
        for each in latest_conversations(context.journal, arguments.limit)
    ]
    context.show(sessions, map(_session_lines, sessions) if sessions else ["No conversation yet."])


def _session_lines(session: Json) -> str:
    fields = [session["session"], session["updated"], f"{session['messages']:,} messages"]
    fields.append(session["scope"])
    if session["user"]:
        fields.append(f"user {session['user']}")
    if session["delegated_by"]:
        fields.append(f"delegated by {session['delegated_by']}")
    return f"{'  '.join(fields)}\n    {session['title']}"


def _receipts(context: Context, arguments: argparse.Namespace) -> None:
    conversation = _chosen(context, arguments.session)
    events = [
        event
        for kind in ("fold", "checkpoint")
        for event in read_events(context.journal, conversation, kind)
    ]
    receipts = [
        {"session": conversation, "time": timestamp(event.created), **event.body}
        for event in sorted(events, key=lambda event: event.created)[-arguments.limit :]
    ]
    lines = [line for receipt in receipts for line in _receipt_lines(receipt)]
    context.show(receipts, lines or ["Nothing has been folded."])


def _receipt_lines(receipt: Json) -> Iterator[str]:
    yield f"{receipt['time']}  at message {receipt['ordinal']:,}, {describe_fold(receipt)}"
    if covers := receipt.get("covers"):
        quoted = counted(len(receipt["instructions"]), "instruction")
        yield f"    it covers the user's words in messages {covers[0]}-{covers[1]}, with {quoted}"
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
    latest = latest_conversations(context.journal, 1, with_delegated=False)
    return latest[0].id if latest else ""
