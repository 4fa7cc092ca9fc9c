"""After a refusal, change the one limit that it was about, and by no more than needed."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..message import Message
from ..tokens import message_tokens
from . import limits
from .common import Payload
from .limits import Budget, LearnedLimits, image_bytes
from .refusals import Refusal

_GUESSED_SHARE = 0.6
_STATED_SHARE = 0.9
_TURN_TOKENS = 16_000
"""What a turn needs to work with. A guess leaves this much, and half of it if refused again."""
_LEAST_STATED_ROOM = 1_000
_SMALLEST_CUT = 2_048
_CLEAR_SHORTFALL, _UNCOUNTED_SHARE = 1.05, 0.1
_UNDERCOUNT = 1.15
_USUAL_REPLY_CAP, _LEAST_REPLY_CAP = 8_192, 1_024


class SentRequest(NamedTuple):
    request: Payload
    budget: Budget
    messages: Sequence[Message]
    estimate: int
    """The whole request by our own count."""
    tokens: int
    """The whole request as the provider is expected to count it."""

    @property
    def history(self) -> int:
        return sum(map(message_tokens, self.messages))


class Remedy(NamedTuple):
    learned: LearnedLimits
    notice: str = ""
    retry: bool = True
    overflow_tokens: int = 0
    """If the window was full: the size of the request, as the provider counts."""


def remedy(refusal: Refusal, sent: SentRequest, learned: LearnedLimits) -> Remedy:
    if refusal.kind in ("thinking", "roles"):
        return Remedy(learned.stated(refusal.kind, 1))
    if refusal.kind == "reply":
        return _shorter_reply(refusal.limit, sent, learned)
    if refusal.kind == "images":
        return _fewer_images(refusal.limit, sent, learned)
    if refusal.kind == "bytes":
        return _fewer_bytes(refusal.limit, sent, learned)
    if refusal.limit:
        return _stated_window(refusal, sent, learned)
    ceiling = _ceiling(sent, learned, _GUESSED_SHARE)
    return Remedy(
        learned.guessed("ceiling", ceiling),
        "the provider found a request too long and named no limit; the next few are kept smaller",
        overflow_tokens=(refusal.counted or sent.tokens) if sent.history > ceiling else 0,
    )


def cut_at(counted: int, sent: SentRequest, peak: Mapping[str, int]) -> tuple[int, dict[str, int]]:
    """Notice a server that cuts prompts silently, by a count that has stopped growing.

    Return the size at which it cuts, or 0, and the new `peak`: the request with the highest count
    since the last fold.
    """
    # A provider may leave earlier reasoning out, and count an image as far less than we do.
    doubtful = sum(
        message_tokens(m._replace(text="", calls=())) for m in sent.messages if _is_rich(m)
    )
    latest = {"counted": counted, "text": sent.estimate - doubtful, "doubtful": doubtful}
    is_round, is_half = counted.bit_count() == 1, counted < sent.estimate / 2
    if counted < _SMALLEST_CUT or (is_half and not is_round):
        return 0, {}  # it counts only a part of the prompt, or nothing
    if is_round and not is_half and sent.tokens > counted * _CLEAR_SHORTFALL:
        return counted, latest
    if not peak or counted > peak["counted"] or latest["text"] <= peak["text"]:
        return 0, latest
    uncounted = latest["text"] - peak["text"] - peak["doubtful"]
    least = 0 if counted == peak["counted"] else peak["counted"] * _UNCOUNTED_SHARE
    return (peak["counted"] if uncounted > least else 0), dict(peak)


def _is_rich(message: Message) -> bool:
    return bool(message.images or message.reasoning_chars)


def _stated_window(refusal: Refusal, sent: SentRequest, learned: LearnedLimits) -> Remedy:
    window = min(refusal.limit, sent.budget.window)
    tokens = refusal.counted or sent.tokens
    fixed = tokens * (sent.estimate - sent.history) // max(sent.estimate, 1)
    room = window - limits.reply_room(sent.request, window)
    if room - fixed < _LEAST_STATED_ROOM:
        notice = (
            f"the provider's window is {window:,} tokens, and the system prompt and tools take"
            f" {fixed:,}. Give the server a larger window, or enable fewer toolsets"
        )
        return Remedy(learned, notice, retry=False)
    if window == sent.budget.window:  # so it is our count that was wrong
        if 0 < refusal.counted <= room and limits.reply_limit(sent.request) > sent.budget.reply:
            return Remedy(learned.guessed("reply", sent.budget.reply))  # until usage corrects it
        least = max(tokens, int(window * _UNDERCOUNT))
        return Remedy(learned, overflow_tokens=tokens if tokens > room else least)
    notice = (
        f"the provider's window is {window:,} tokens, not {sent.budget.window:,}; requests are now"
        " kept inside it. Set model.context_length in config.yaml to match"
    )
    if not refusal.counted:
        tokens = max(tokens, window)
    # A prompt that fits was refused for the room that it asked for its reply.
    excess = tokens if tokens > room else 0
    return Remedy(learned.stated("window", window), notice, overflow_tokens=excess)


def _shorter_reply(stated: int, sent: SentRequest, learned: LearnedLimits) -> Remedy:
    asked = limits.reply_limit(sent.request)
    cap = stated or max(min(asked // 2, _USUAL_REPLY_CAP), _LEAST_REPLY_CAP)
    if cap >= asked:
        return Remedy(learned, retry=False)
    notice = f"the provider refused a reply of {asked:,} tokens; requests now ask for {cap:,}"
    return Remedy((learned.stated if stated else learned.guessed)("reply", cap), notice)


def _fewer_images(stated: int, sent: SentRequest, learned: LearnedLimits) -> Remedy:
    count = sum(len(message.images) for message in sent.messages)
    is_stated = 0 < stated < count
    most = stated if is_stated else max(count // 2, 1)
    notice = f"the provider refused a request's images; only the newest are sent, at most {most}"
    changed = (learned.stated if is_stated else learned.guessed)("images", most)
    return Remedy(changed, notice, retry=count > max(most, len(sent.messages[-1].images)))


def _fewer_bytes(stated: int, sent: SentRequest, learned: LearnedLimits) -> Remedy:
    size = len(json.dumps(sent.request, default=_as_base64))
    is_stated = 0 < stated < size
    share = _STATED_SHARE * stated / size if is_stated else _GUESSED_SHARE
    learn = learned.stated if is_stated else learned.guessed
    refused = f"the provider refused a request of {size // 1_000:,} kB as too large"
    pictures = sum(image_bytes(message) for message in sent.messages if message.images)
    if pictures > size / 2:
        most = max(int(size * share) - (size - pictures), 1)
        return Remedy(learn("image_bytes", most), f"{refused}; older images are left out")
    ceiling = _ceiling(sent, learned, share)
    outcome = "the next ones are kept smaller" if sent.history > ceiling else "it is sent again"
    return Remedy(learn("ceiling", ceiling), f"{refused}; {outcome}")


def _ceiling(sent: SentRequest, learned: LearnedLimits, share: float) -> int:
    least = _TURN_TOKENS // 2 if learned.get("ceiling") else _TURN_TOKENS
    return max(sent.history - int(sent.estimate * (1 - share)), least)


def _as_base64(value: object) -> str:
    return "=" * (len(value) * 4 // 3) if isinstance(value, bytes) else ""
