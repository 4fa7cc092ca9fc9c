"""What the wire formats have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from ..message import Message, is_image_part, is_text_part, read_content

Payload = dict[str, Any]
T = TypeVar("T")


class ParseCache:
    """Holds an agent's last request, parsed. Comparing the next is cheaper than parsing it."""

    def __init__(self) -> None:
        self.last: tuple[Sequence[Any], Sequence[Any]] = ((), ())


def parse_all(raws: Sequence[Any], parse: Callable[[Any], T], cache: ParseCache | None) -> list[T]:
    pairs = zip(raws, *(cache.last if cache else ((), ())), strict=False)
    parsed = [known if raw == old else parse(raw) for raw, old, known in pairs]
    parsed += map(parse, raws[len(parsed) :])
    if cache:
        cache.last = (list(raws), list(parsed))
    return parsed


class RequestFormat(Protocol):
    def read(self, request: Payload, cache: ParseCache | None = None) -> tuple[str, list[Message]]:
        """Return the system prompt and the history."""

    def write(self, request: Payload, system: str, messages: Sequence[Message]) -> Payload: ...

    def reply(self, text: str) -> Any:
        """Build a response that says this, as the provider's client would return it."""


def typed_text(text: str) -> Payload:
    return {"type": "text", "text": text}


def with_text(
    content: Any,
    text: str,
    *,
    keep_images: bool = True,
    new_part: Callable[[str], Payload] = typed_text,
) -> Any:
    """Replace the text of a content, which is a string or a list of parts."""
    old, images = read_content(content)
    if old == text and (keep_images or not images):
        return content
    if not isinstance(content, list):
        return text
    parts = [new_part(part) if isinstance(part, str) else part for part in content]
    parts = [part for part in parts if keep_images or not is_image_part(part)]
    at = [index for index, part in enumerate(parts) if is_text_part(part)]
    if not at:
        # Thinking must stay first.
        return [*parts, new_part(text)] if text else parts
    before, found, after = text.partition(old) if old else ("", "", "")
    if found:
        parts[at[0]] = {**parts[at[0]], "text": before + parts[at[0]]["text"]}
        parts[at[-1]] = {**parts[at[-1]], "text": parts[at[-1]]["text"] + after}
        return parts
    parts[at[-1]] = {**parts[at[-1]], "text": text}  # the last carries the cache marker
    return [part for index, part in enumerate(parts) if index not in (at[:-1] if text else at)]


def with_messages_added(
    request_format: RequestFormat, request: Payload, added: Sequence[Message]
) -> Payload:
    """Append to a request and leave the rest as it is, for the cache and for signed thinking."""
    history = "input" if "input" in request else "messages"
    written = request_format.write(request, "", added)[history]
    return {**request, history: [*request[history], *written]}
