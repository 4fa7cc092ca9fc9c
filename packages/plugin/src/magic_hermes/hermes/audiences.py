"""Who can read the conversation that an agent is serving."""

from __future__ import annotations

from typing import TYPE_CHECKING

from magic_hermes_governor.journal import API_SERVER, Place
from magic_hermes_governor.viewer import TERMINAL, Reader

from . import internals

if TYPE_CHECKING:
    from ..profile.profile import LiveProfile

# One person has a phone number and a hidden id there, and a chat alternates between the two.
_SEVERAL_IDS = ("whatsapp", API_SERVER)


def reader_at(profile: LiveProfile, session: str, place: Place | None) -> Reader:
    owners = profile.settings.owners
    if place and place.is_shared:
        return place.chat_reader
    if place and place.person:
        others = set(profile.participants(session)) - {place.person}
        is_one_person = place.platform in _SEVERAL_IDS or all(
            Reader(each).is_owner(owners) for each in (place.person, *others)
        )
        return place.chat_reader if others and not is_one_person else place.reader

    # Nobody is named: the terminal, an event of the gateway's, or one of its helper agents.
    stored = profile.stored_reader(session)
    if place is None and not internals.runs_gateway():
        return stored if stored and not stored.is_owner(owners) else TERMINAL
    if stored is not None and (place is None or stored != TERMINAL):
        return stored
    return place.chat_reader if place else Reader.chat("gateway", session)
