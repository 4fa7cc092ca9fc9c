"""Handle what a provider sends back: mend a reply, and read what an error says of the request."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from magic_hermes_governor.journal import result_fingerprint
from magic_hermes_governor.providers import Refusal, read_refusal, unused_id
from magic_hermes_governor.transcript import Transcript

_TAG = re.compile(r"§\d+§ ?")
_UNFINISHED_TAG = re.compile(r"§\d{0,9}§?\Z")
RETRYING = {
    "window": "magic-hermes folded more history, and is trying again",
    "reply": "magic-hermes asked for a shorter reply, and is trying again",
    "bytes": "the provider refused the request's size; magic-hermes is trying again",
    "images": "magic-hermes left out older pictures, and is trying again",
    "thinking": "magic-hermes left out earlier reasoning, and is trying again",
    "roles": "magic-hermes put the turns in strict order, and is trying again",
}
"""These are worded so that Hermes' classifier does not know them, and it simply retries."""


def mend(reply: Any, transcript: Transcript) -> None:
    """Mend a reply in place, before Hermes shows and stores it."""
    if isinstance(reply.content, str) and "§" in reply.content:
        reply.content = strip_tags(reply.content)
        for item in getattr(reply, "codex_message_items", None) or ():
            for part in item["content"]:
                part["text"] = strip_tags(part["text"])
    if reply.tool_calls:
        _make_ids_unique(reply.tool_calls, transcript)


def _make_ids_unique(calls: Sequence[Any], transcript: Transcript) -> None:
    """Replace each call id that was used before, as Hermes would leave that call unsent."""
    taken = {entry.fingerprint for entry in transcript.entries}
    for call in filter(lambda call: call.id, calls):
        call.id = unused_id(call.id, lambda each: result_fingerprint(each) in taken)
        taken.add(result_fingerprint(call.id))


def strip_tags(text: str) -> str:
    """Remove `§41§` tags, which models copy from the history that they are shown."""
    return _TAG.sub("", text) if "§" in text else text


class StreamedTags:
    """A filter that removes tags from a reply that arrives in pieces, which may split a tag."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        finished = max(
            (tag.end() for tag in _TAG.finditer(text) if tag.end() < len(text)), default=0
        )
        unfinished = _UNFINISHED_TAG.search(text, finished)
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return strip_tags(text[:cut])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return strip_tags(held)


class StreamFilter:
    """Hermes' own filter on streamed text, followed by ours."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._tags = StreamedTags()

    def feed(self, text: str) -> str:
        return self._tags.feed(self._inner.feed(text))

    def flush(self) -> str:
        return self._tags.feed(self._inner.flush()) + self._tags.flush()

    def reset(self) -> None:
        self._inner.reset()
        self._tags.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def refusal_in(error: BaseException) -> Refusal | None:
    # With no sizes to go by, Hermes' classifier believes only the provider's words.
    """Return the provider's objection to the request, or None if the error is Hermes' to handle."""
    verdict = _classify(error)
    if verdict.reason.value in ("image_too_large", "rate_limit", "billing"):
        return None  # Hermes shrinks the image, waits, or tries another key
    status = 413 if verdict.reason.value == "payload_too_large" else verdict.status_code
    words = f"{error} {getattr(error, 'body', None) or ''}"
    return read_refusal(status, words, sounds_full=verdict.reason.value == "context_overflow")


def mistaken_for_overflow(error: BaseException, messages: int, tokens: int, window: int) -> bool:
    """Tell whether Hermes would blame this error on size, as it does if its transcript is long."""
    guess = _classify(error, approx_tokens=tokens, context_length=window, num_messages=messages)
    return bool(guess.reason.value == "context_overflow")


def _classify(error: BaseException, **sizes: int) -> Any:
    from agent.error_classifier import classify_api_error

    return classify_api_error(error, **sizes)
