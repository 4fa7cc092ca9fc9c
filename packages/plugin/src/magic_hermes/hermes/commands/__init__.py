"""The handlers of the slash commands. `slash.COMMANDS` names them, and loads each on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..session import AgentSession

DASHES = "(?:--|[\N{EM DASH}\N{EN DASH}])"
"""What begins an option, as a pattern. Phones turn two hyphens into a dash."""
NO_CONVERSATION = "magic-hermes has no conversation here yet. Send a message first."


class Call(NamedTuple):
    name: str
    arguments: str
    session: AgentSession
    send: Callable[[str], bool]
    """Hands Hermes a message as the user's, and says whether it took it."""
