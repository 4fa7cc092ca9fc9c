"""What stands in for content that a request leaves out. Each names the call that restores it."""

from __future__ import annotations

import json

from ..message import Item, Message, ToolCall
from ..tokens import chars_within, message_tokens, text_tokens

SMALL_CHARS = 400
"""A stub would save too little on anything shorter."""


def stub(item: Item) -> Message:
    """Swap a tool's output, and a call's long arguments, for stubs."""
    message = item.message
    if message.role == "tool":
        return stub_whole(item)
    return message._replace(calls=_stub_calls(item, SMALL_CHARS)) if message.calls else message


def stub_whole(item: Item) -> Message:
    message = item.message._replace(calls=_stub_calls(item, SMALL_CHARS))
    if len(message.text) <= SMALL_CHARS and not message.images:
        return message
    kind = "output" if message.role == "tool" else "message"
    text = f"[folded {kind}, {len(message.text):,} characters{_way_back(item)}]"
    return message._replace(text=text, images=())


def clip(item: Item, tokens: int) -> Message:
    """Keep the head and the tail of a message that is larger than this."""
    message = item.message
    if message_tokens(message) <= tokens:
        return message
    share = max(SMALL_CHARS, tokens // max(len(message.calls), 1))
    message = message._replace(calls=_stub_calls(item, share))
    if message_tokens(message._replace(text="")) > tokens:
        message = message._replace(images=())
    text = message.text
    spare = tokens - message_tokens(message._replace(text=""))
    if text_tokens(text) <= spare or len(text) <= SMALL_CHARS:
        return message
    kept = chars_within(text, spare)
    head, tail = text[: kept * 2 // 3], text[len(text) - kept // 3 :]
    gap = f"\n[{len(text) - len(head) - len(tail):,} characters left out{_way_back(item)}]\n"
    return message._replace(text=head + gap + tail)


def _stub_calls(item: Item, longest: int) -> tuple[ToolCall, ...]:
    return tuple(
        call._replace(arguments=_stub_arguments(call, item))
        if len(call.arguments) > longest
        else call
        for call in item.message.calls
    )


def _stub_arguments(call: ToolCall, item: Item) -> str:
    # No real argument name survives: a model that imitates this gets an error, not a wrong write.
    subject = f" ({summary})" if (summary := short_arguments(call)) else ""
    note = f"{len(call.arguments):,} characters of arguments{subject}{_way_back(item)}"
    return json.dumps({"_folded": note}, ensure_ascii=False, separators=(",", ":"))


def short_arguments(call: ToolCall) -> str:
    """The arguments that are short enough to say what a call was about, such as a path."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return ""
    values = [arguments[name] for name in sorted(arguments)] if isinstance(arguments, dict) else []
    short = [v for v in values if isinstance(v, str) and 0 < len(v) <= 120 and v.isprintable()]
    return ", ".join(short[:2])


def _way_back(item: Item) -> str:
    return f'; ctx_expand(ref="{item.ref}")' if item.ref else ""
