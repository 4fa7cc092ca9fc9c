"""What stands in for content that a request leaves out. Each names the call that restores it."""

from __future__ import annotations

import json

from ..activity.steps import Step, short_arguments
from ..attribution.hermes import STEER_CLOSE, STEER_OPEN, STEER_OPENING, STEER_PREFIX
from ..attribution.rules import respan
from ..attribution.spans import Kind, Span
from ..message import Item, Message, ToolCall
from ..tokens import chars_within, message_tokens, text_tokens

SMALL_CHARS = 400
"""A stub would save too little on anything shorter."""


def describe(step: Step) -> str:
    """Say what was run or read, and how it ended."""
    last_words = step.last_words and f'ending "{step.last_words}"'
    return ", ".join(filter(None, [step.subject, step.outcome, last_words]))


def can_stub(item: Item) -> bool:
    """Say whether a message is large enough to stub, and is no answer of the user's."""
    is_large = len(item.message.text) > SMALL_CHARS or bool(item.message.images)
    return is_large and not any(span.kind is Kind.ANSWER for span in item.spans)


def stub(item: Item, about: str = "") -> Message:
    """Swap a tool's output, and a call's long arguments, for stubs."""
    message = item.message
    if message.role == "tool":
        return _stub_text(item, about)
    return message._replace(calls=_stub_calls(item, SMALL_CHARS)) if message.calls else message


def stub_whole(item: Item, about: str = "") -> Message:
    """Stub a message that the model is done with, and keep the instructions appended to it."""
    message = _stub_text(item, about)._replace(calls=_stub_calls(item, SMALL_CHARS))
    if message.text == item.message.text:
        return message
    appended = [span for span in _spans(item)[1:] if span.kind is Kind.INSTRUCTIONS]
    stubbed, steered, steers = message.text.partition(f"\n\n{STEER_PREFIX}")
    kept = "".join(span.of(item.message.text) for span in appended)
    return message._replace(text=stubbed + kept + steered + steers)


def _stub_text(item: Item, about: str) -> Message:
    message = item.message
    if not can_stub(item):
        return message
    kind = "output" if message.role == "tool" else "message"
    size = f"{len(message.text):,} characters{_way_back(item)}"
    text = f"[folded {kind} of {about}; {size}]" if about else f"[folded {kind}, {size}]"
    return message._replace(text=text + _steers(item), images=())


def _steers(item: Item) -> str:
    """Return what the user said during the call, inside the marks that the model knows."""
    steers = (span.of(item.message.text) for span in _spans(item) if span.kind is Kind.STEER)
    opening = [STEER_OPEN, *STEER_OPENING.findall(item.message.text)][-1]
    return "".join(f"\n\n{opening}{words}{STEER_CLOSE}" for words in steers)


def _spans(item: Item) -> tuple[Span, ...]:
    """Divide the text afresh, since a backend may have changed it."""
    return respan(item.spans, item.message.role, item.message.text) if item.spans[1:] else ()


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
    ending = min(max(kept // 3, len(_steers(item))), len(text) - kept * 2 // 3)
    head, tail = text[: kept * 2 // 3], text[len(text) - ending :]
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


def _way_back(item: Item) -> str:
    return f'; ctx_expand(ref="{item.ref}")' if item.ref else ""
