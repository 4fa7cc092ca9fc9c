"""Messages that are too large: for the host, which keeps a preview, or for the journal."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

from ..message import Message, to_chat

MAX_MESSAGE_CHARS = 10_000_000

_PREVIEW = "_preview"
_SAMPLE_CHARS = 200
_MOVED = re.compile(
    r"<persisted-output>\nThis tool result was too large \(([\d,]+) characters.*?"
    r"\n</persisted-output>",
    re.DOTALL,
)
_TRUNCATED = re.compile(
    r"\n\n\[Truncated: tool response was ([\d,]+) chars\."
    r" Full output could not be saved to sandbox\.\]"
)


def within_limit(messages: Sequence[Message]) -> Sequence[Message]:
    """Cut the middle out of each text past the limit. Return the same list if none is."""
    if max(map(len, map(attrgetter("text"), messages)), default=0) <= MAX_MESSAGE_CHARS:
        return messages
    return [
        each._replace(text=_cut(each.text), source=None)
        if len(each.text) > MAX_MESSAGE_CHARS
        else each
        for each in messages
    ]


def with_whole_output(result: Message, output: str, erase: Callable[[str], str]) -> Message | None:
    """Put the tool's output in place of the host's preview. Return None if there is none.

    The output comes from the tool's call, never from the file that the preview names: that may be
    in a sandbox, and a page could name any file.
    """
    text, size, output = result.text, len(output), erase(output)
    found = _MOVED.search(text) or _TRUNCATED.search(text)
    # If the two disagree, a plugin has rewritten the output, perhaps to hide something.
    shown_at = text.find(output[:_SAMPLE_CHARS])
    if not found or shown_at < 0 or int(found[1].replace(",", "")) < size:
        return None
    whole = _cut(text[: min(found.start(), shown_at)] + output + text[found.end() :])
    source = to_chat(result._replace(text=whole)) | {_PREVIEW: text}
    return result._replace(text=whole, source=source)


def as_host_has_it(message: Message) -> Message:
    """Return a stored message as the model was shown it."""
    preview = message.source.get(_PREVIEW) if isinstance(message.source, Mapping) else None
    return message if preview is None else message._replace(text=preview, source=None)


def with_addition(stored: Message, text: str) -> Message:
    """Append text to a stored result, and to its preview."""
    source = {**stored.source, "content": stored.text + text}
    if _PREVIEW in source:
        source[_PREVIEW] += text
    return stored._replace(text=stored.text + text, source=source)


def _cut(text: str) -> str:
    if len(text) <= MAX_MESSAGE_CHARS:
        return text
    text, half = text.strip(), MAX_MESSAGE_CHARS // 2 - 100
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are not kept]\n{text[-half:]}"
