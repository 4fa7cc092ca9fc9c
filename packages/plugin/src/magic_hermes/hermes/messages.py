"""Hermes' working list, as our messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from magic_hermes_governor.message import Message, from_chat

HostMessages = Sequence[Mapping[str, Any]]


def read_messages(history: HostMessages) -> list[Message]:
    return [from_chat(raw) for raw in history if isinstance(raw, Mapping)]
