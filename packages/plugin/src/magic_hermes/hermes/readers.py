"""Work out who can read a conversation, or what a scheduled job delivers."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.hermes_db import API_SERVER, Place, host_sessions, place_of
from magic_hermes_governor.viewer import TERMINAL, Reader, Viewer

from . import internals, surfaces

if TYPE_CHECKING:
    from ..profile.profile import LiveProfile

# One person has a phone number and a hidden id there, and a chat alternates between the two.
_SEVERAL_IDS = ("whatsapp", API_SERVER)


def reader_at(profile: LiveProfile, session: str, place: Place | None) -> Reader:
    """Return who can read the conversation that an agent serves at this place."""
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


def viewer_of_job(profile: LiveProfile, session: str) -> Viewer:
    """Give a scheduled job the memory of whoever will read what it delivers."""
    job_id = session.removeprefix("cron_").rsplit("_", 2)[0]
    job, targets = internals.cron_job(job_id)
    origin = job.get("origin")
    made_in, maker = _maker(profile, origin) if isinstance(origin, Mapping) else (TERMINAL,) * 2
    readers = {_reader_of_chat(profile, target, origin) for target in targets} or {made_in}
    owners = profile.settings.owners

    if maker.is_owner(owners) and all(each.is_owner(owners) for each in readers):
        reader = maker
    elif len(readers) == 1 and (readers <= {made_in, maker} or maker.is_owner(owners)):
        [reader] = readers
    else:
        reader = Reader.chat("cron", job_id)  # several people read it, and have nothing in common

    if reader != TERMINAL:
        return profile.viewer(surfaces.gateway_folder(), reader, "cron")
    workdir = str(job.get("workdir") or "")
    folder = Path(workdir) if workdir else surfaces.gateway_folder()
    return profile.terminal_viewer(folder, workdir, "cron")


def _maker(profile: LiveProfile, origin: Mapping[str, Any]) -> tuple[Reader, Reader]:
    """Return the reader of the chat in which the job was made, and the person who made it."""
    made_in = _reader_of_chat(profile, origin, origin)
    return made_in, Reader(_place(origin).person or made_in)


def _reader_of_chat(profile: LiveProfile, chat: Mapping[str, Any], origin: object) -> Reader:
    """Find a chat's reader from Hermes' sessions there, as a job does not say if it is direct."""
    place = _place(chat)
    if place.platform == API_SERVER:
        stored = profile.stored_reader(place.chat)
        return place.chat_reader if stored is None else stored
    rows = host_sessions(profile.home, source=place.platform, chat_id=place.chat)
    seen = {each.reader for each in map(place_of, rows) if each and (each.person or each.is_shared)}
    if seen:
        return seen.pop() if len(seen) == 1 else place.chat_reader
    # On most platforms a direct chat has the id of its user.
    person = place._replace(user=place.chat).person
    known = {*profile.settings.owners, _place(origin).person if isinstance(origin, Mapping) else ""}
    return Reader(person) if person in known else place.chat_reader


def _place(chat: Mapping[str, Any]) -> Place:
    platform, user, chat_id = (str(chat.get(n) or "") for n in ("platform", "user_id", "chat_id"))
    return Place(platform.lower(), user, chat_id)
