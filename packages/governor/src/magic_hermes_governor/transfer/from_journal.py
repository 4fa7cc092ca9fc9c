"""Import from another journal, such as one that was set aside: what ours lacks of it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..errors import InvalidImport
from ..journal.erased import stored_patterns
from ..journal.records import fingerprint
from ..journal.tables import conversation_of
from ..repair.salvage import salvaged
from . import archive as archives
from .archive import (
    Archive,
    ArchivedMessage,
    Reiterable,
    read_facts,
    scopes_with_memories,
    write_facts,
)
from .export_format import confined
from .from_hermes import EARLIER
from .importer import Importer


def import_journal(importer: Importer, path: Path, only: str | None) -> None:
    with salvaged(path) as source:
        names = archives.conversations(source)
        if only is not None:
            if (chosen := conversation_of(source, only)) is None:
                raise InvalidImport(f"it has no session {only!r}")
            names = [chosen]
        erasures = stored_patterns(source)
        if only is not None:
            erasures = confined(erasures, archives.read(source, names[0]), names[0])
        importer.take_erasures(erasures, [], [])
        for done, name in enumerate(names, 1):
            _import(importer, importer.as_known(archives.read(source, name)))
            importer.progress(done, len(names))
        for scope in scopes_with_memories(source) if only is None else ():
            memories = read_facts(source, "memory", scope)
            importer.result.memories += write_facts(importer.journal, "memory", scope, memories)


def _fingerprint(said: ArchivedMessage) -> str:
    return said.known_as[0] if said.known_as else fingerprint(said.message)


def _import(importer: Importer, archive: Archive) -> None:
    journal = importer.journal
    found = archives.overlap(journal, archive)
    if found.journal_has_more or archives.has_run(journal, archive.id):
        # It was recorded again from the host's list, and its ordinals are in use.
        known = {each.fingerprint for each in archives.held(journal, archive.id)}
        past = Reiterable(lambda: (s for s in archive.said if _fingerprint(s) not in known))
        earlier = replace(archive, id=archive.id + EARLIER, said=past, sessions=[])
        importer.write(earlier, archives.overlap(journal, earlier).shared)
    else:
        importer.write(archive, found.shared)
    write_facts(journal, "note", archive.id, archive.notes)
