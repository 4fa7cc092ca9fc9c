"""Bring back exactly what a ref names, a page at a time."""

from __future__ import annotations

import json

from ..errors import NotFound
from ..journal.facts import Facts, Kind
from ..journal.messages import Messages
from ..journal.refs import FACT_REF
from ..message import Message, ToolCall
from ..tokens import chars_within

# Under the size at which Hermes swaps a tool result for a preview, at its smallest window.
PAGE_TOKENS = 8_000
_DEEPEST_JSON = 3


def expand(messages: Messages, ref: str) -> str:
    if fact := FACT_REF.fullmatch(ref):
        kind: Kind = "memory" if fact[1] == "memory" else "note"
        own = messages.viewer.conversation
        found = [
            messages.shown(fact.content, own if kind == "note" else None)
            for holder in (messages.viewer.readable_keys if kind == "memory" else [own])
            for fact in Facts(messages.journal, kind, holder).active()
            if fact.ref == ref
        ]
    else:
        message = messages.get(messages.full_ref(ascii(ref)[1:-1]))
        found = [message.masked(full_text(message.unmasked))] if message else []
    if not found:
        raise NotFound(f"{ref!a} was removed, or is not a ref of this scope")
    return found[0]


def full_text(message: Message) -> str:
    calls = [_call_text(call) for call in message.calls]
    images = ["[an image, which cannot be shown again]"] * len(message.images)
    return "\n".join(filter(None, [message.text, *calls, *images]))


def _call_text(call: ToolCall) -> str:
    """Show a call. An argument of several lines, such as a file, follows as plain text."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = None
    given = arguments if isinstance(arguments, dict) else {}
    texts = {name: value for name, value in given.items() if _reads_badly_as_json(value)}
    if not texts:
        return f"[call {call.name}] {call.arguments}"
    rest = json.dumps({k: v for k, v in given.items() if k not in texts}, ensure_ascii=False)
    parts = [f"[{name}]\n{text}" for name, text in texts.items()]
    return "\n".join([f"[call {call.name}] {rest}", *parts])


def _reads_badly_as_json(value: object) -> bool:
    return isinstance(value, str) and json.dumps(value)[1:-1] != value


def pages(text: str) -> list[str]:
    """Split a text into pages that join to it again, at line ends where there are any."""
    size = max(chars_within(text, PAGE_TOKENS), PAGE_TOKENS // 2)
    found, start = [], 0
    while len(text) - start > size:
        window = (start + size // 2, start + size)
        cut = max(text.rfind("\n", *window) + 1, text.rfind("\\n", *window) + 2)
        end = cut if cut > window[0] else window[1]
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def page_showing(message: Message, line: str) -> int:
    needle = line[-80:].rstrip('"}]').rpartition('"')[2] or line[-80:]
    forms = {needle}
    for _ in range(_DEEPEST_JSON):
        forms |= {json.dumps(f, ensure_ascii=plain)[1:-1] for f in forms for plain in (True, False)}
    numbered = enumerate(pages(full_text(message)), 1)
    return next((number for number, page in numbered if any(f in page for f in forms)), 1)
