"""Find the seat that a hook or middleware call is about: they are given only a session id."""

from __future__ import annotations

import threading
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from .session import AgentSession

_lock = threading.Lock()
_order = count()
_seats: WeakKeyDictionary[AgentSession, int] = WeakKeyDictionary()


def remember(seat: AgentSession) -> None:
    with _lock:
        _seats[seat] = next(_order)


def newest(wanted: Callable[[AgentSession], bool]) -> AgentSession | None:
    with _lock:
        ranked = [(order, seat) for seat, order in _seats.items() if wanted(seat)]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def for_session(session: str, model: str = "") -> AgentSession | None:
    """Several live agents can share a session, and a model switch leaves the old one behind."""
    if not session:
        return None
    exact = newest(lambda seat: seat.session == session and seat.model.name == model)
    return exact or newest(lambda seat: seat.session == session)
