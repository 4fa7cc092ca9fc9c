"""Who can read the conversation that an agent is serving."""

from __future__ import annotations

from typing import TYPE_CHECKING

from magic_hermes_governor.journal import API_SERVER, TERMINAL, Audience, Place, shared_chat

from . import internals

if TYPE_CHECKING:
    from ..profile.profile import LiveProfile

# One person has a phone number and a hidden id there, and a chat alternates between the two.
_SEVERAL_IDS = ("whatsapp", API_SERVER)


def audience_at(profile: LiveProfile, session: str, place: Place | None) -> Audience:
    reader = _reader(profile, session, place)
    if reader == TERMINAL:
        return profile.audience("terminal", reader)
    return profile.audience("shared" if Audience(reader=reader).is_shared else "direct", reader)


def _reader(profile: LiveProfile, session: str, place: Place | None) -> str:
    if place and place.is_shared:
        return place.chat_reader
    if place and place.person:
        others = set(profile.participants(session)) - {place.person}
        is_one_person = place.platform in _SEVERAL_IDS or all(
            profile.audience("direct", each).is_owner for each in (place.person, *others)
        )
        return place.chat_reader if others and not is_one_person else place.person

    # Nobody is named: the terminal, an event of the gateway's, or one of its helper agents.
    stored = profile.stored_audience(session)
    if place is None and not internals.runs_gateway():
        return stored.reader if stored and not stored.is_owner else TERMINAL
    if stored and (place is None or stored.reader != TERMINAL):
        return stored.reader
    return place.chat_reader if place else shared_chat("gateway", session)
