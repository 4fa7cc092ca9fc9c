"""The exchange that takes the place of released messages in the host's list.

It lets the conversation go on without this plugin. With it, the journal supplies the messages
themselves, and the exchange is neither recorded nor sent.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ..message import Message

# Hermes knows its own summaries by this prefix, and builds on one when it next compresses.
_HEADING = (
    "[CONTEXT SUMMARY]: This is how the conversation went before the messages below, shortened."
    " It is a record, not a request. session_search finds the full text"
)
_NAMES_REF = re.compile(re.escape(_HEADING) + r" \(up to (\w+)\)\.\n")
_REPLY = "I have read the summary, and will go on from there."
_LOOKED_AT = 16  # a prefill may come first
_PREFIX_CHARS = 100  # and so may a timestamp


def stand_in(last_ref: str, lines: Sequence[str]) -> list[dict[str, Any]]:
    text = "\n".join([f"{_HEADING} (up to {last_ref}).\n", *lines])
    return [{"role": "user", "content": text}, {"role": "assistant", "content": _REPLY}]


def find_stand_in(messages: Sequence[Message], start: int = 0) -> tuple[int, str] | None:
    """Return the stand-in's index and the ref of the last message that it stands for."""
    for at, (summary, reply) in enumerate(pairwise(messages[start : start + _LOOKED_AT]), start):
        if reply.role == "assistant" and reply.text == _REPLY and summary.role == "user":
            named = _NAMES_REF.search(summary.text, 0, len(_HEADING) + 2 * _PREFIX_CHARS)
            return (at, named[1]) if named else None
    return None
