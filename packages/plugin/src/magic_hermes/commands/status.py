"""`status`, `sessions`, `receipts` and /ctx-why."""

from __future__ import annotations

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
from .caller import Caller
from .command import (
    CommandSpec,
    Option,
    Options,
    Result,
    counted,
    read_count,
)

_TITLE_CHARS = 60
_SESSION = Option("--session", "default: the latest conversation", "ID", str)
_LIMIT = Option("--limit", "only the latest N", "N", read_count, default=0)


def _status(caller: Caller, options: Options) -> Result:
    runtime, conversation = caller.profile.runtime, _chosen(caller, options.session)
    info = conversation_info(caller.journal, conversation)
    scope = info.scope if info and info.scope else caller.viewer.scope.key
    transcript = Transcript(caller.journal, conversation, scope=scope)
    search = caller.profile.search.progress(caller.journal)
    status = status_of(transcript, "magic-context" if runtime else "embedded", search)
    if runtime:
        try:
            _add_historian(status, transcript, runtime)
        except StoreError as error:
            caller.warn(f"the historian's state is unknown: {error}")
    return Result(status, [describe_status(status)])


STATUS = CommandSpec(_status, [_SESSION])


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


def _sessions(caller: Caller, options: Options) -> Result:
    sessions = [
        {
            "session": each.id,
            "scope": each.scope,
            "user": each.owner or None,
            "delegated_by": each.delegated_by,
            "messages": each.messages,
            "created": timestamp(each.created),
            "updated": timestamp(each.updated),
            "title": one_line(mask(first_prompt(caller.journal, each.id)[:10_000]), _TITLE_CHARS),
        }
        for each in latest_conversations(caller.journal, options.limit or -1)
    ]
    return Result(sessions, map(_session_lines, sessions) if sessions else ["No conversation yet."])


SESSIONS = CommandSpec(_sessions, [_LIMIT])


def _session_lines(session: Json) -> str:
    fields = [session["session"], session["updated"], f"{session['messages']:,} messages"]
    fields.append(session["scope"])
    if session["user"]:
        fields.append(f"user {session['user']}")
    if session["delegated_by"]:
        fields.append(f"delegated by {session['delegated_by']}")
    return f"{'  '.join(fields)}\n    {session['title']}"


def _receipts(caller: Caller, options: Options) -> Result:
    conversation = _chosen(caller, options.session)
    events = [
        event
        for kind in ("fold", "checkpoint")
        for event in read_events(caller.journal, conversation, kind)
    ]
    receipts = [
        {"session": conversation, "time": timestamp(event.created), **event.body}
        for event in sorted(events, key=lambda event: event.created)[-options.limit :]
    ]
    lines = [line for receipt in receipts for line in _receipt_lines(receipt)]
    return Result(receipts, lines or ["Nothing has been folded."])


RECEIPTS = CommandSpec(_receipts, [_SESSION, _LIMIT])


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


def _chosen(caller: Caller, session: str | None) -> str:
    """Return the named conversation, else the latest that a person took part in, else nothing."""
    if session is not None:
        return caller.find_conversation(session)
    latest = latest_conversations(caller.journal, 1, with_delegated=False)
    return latest[0].id if latest else ""


def _why(caller: Caller, _: Options) -> Result:
    assert caller.chat is not None
    return Result(None, [caller.chat.explain()])


WHY = CommandSpec(_why)
