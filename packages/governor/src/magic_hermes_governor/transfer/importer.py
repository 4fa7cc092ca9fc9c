"""Put conversations into the journal without doubling any, or disturbing one that is in use."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..erasure import CarriedErasure, Ownership, Target, TextErasure, pruning
from ..errors import InvalidImport
from ..hermes_db import deletions
from ..hermes_db.duplicates import is_summary
from ..journal.database import Journal
from ..journal.erased import EVERYONE, erasure_keys, stored_patterns
from ..journal.records import fingerprint
from ..journal.rewriting import has_residue
from ..journal.tables import conversation_of
from ..viewer import ScopeKey
from . import archive as archives
from .archive import Archive, ArchivedMessage, Reiterable, write_facts
from .export_format import Erasures
from .from_files import Contents


@dataclass
class ImportResult:
    sessions: list[str] = field(default_factory=list)
    """The conversations that gained messages."""
    messages: int = 0
    memories: int = 0
    unchanged: int = 0
    off_record: int = 0
    """How many conversations were left out, as the user had taken them off the record."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Records of another agent's that are not understood, by kind."""
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each of an agent's files that was left out."""


class Importer:
    def __init__(
        self, journal: Journal, redact: bool, progress: Callable[[int, int], None]
    ) -> None:
        self.result = ImportResult()
        self.journal, self.progress, self._redact = journal, progress, redact

    def import_file(self, contents: Contents, deleted: Collection[str]) -> None:
        """Import what a file holds. `deleted` are the conversations that were deleted in Hermes.

        Conflicts are found first. One long transaction would lock a running Hermes out.
        """
        for archive in contents.conversations:
            self._new_from(self.as_known(archive))
        self.take_erasures(
            contents.erasures, contents.conversations, [s for s, _ in contents.memories]
        )
        total = contents.messages
        for archive in map(self.as_known, contents.conversations):
            if (kept := self._new_from(archive)) is None:
                self.result.unchanged += 1
            else:
                self.write(archive, kept, partial(self.show_messages, total))
            if archive.notes and conversation_of(self.journal, archive.id):
                write_facts(self.journal, "note", archive.id, archive.notes)
            if archive.id in deleted:  # it is brought back on purpose
                deletions.untrack(self.journal, archive.id)
        for scope, facts in contents.memories:
            self.result.memories += write_facts(self.journal, "memory", scope, facts)

    def take_erasures(
        self, erasures: Erasures, brought: Sequence[Archive], scopes: Collection[str]
    ) -> None:
        """Keep out what the source has erased, and erase it from our copies of what it brings."""
        journal, new = self.journal, defaultdict(list)
        known = set(stored_patterns(journal))
        for key, pattern in erasures:
            if (key, pattern) not in known:
                new[key].append(pattern)
        ours = [each for each in map(self.as_known, brought) if conversation_of(journal, each.id)]
        for key, patterns in new.items():
            reached = {each.id for each in ours if key in erasure_keys(each.owner, each.id)}
            theirs = {scope for scope in scopes if key in (EVERYONE, scope, ScopeKey(scope).name)}
            TextErasure(
                journal, Ownership([key], reached, theirs), Target(patterns=patterns)
            ).apply(journal)
        withheld = {said.ref: said.message for each in ours for said in each.said if said.known_as}
        if erasure := CarriedErasure(journal, withheld):
            erasure.apply(journal)
        if has_residue(journal):
            pruning.wipe(journal)

    def show_messages(self, total: int = 0) -> None:
        self.progress(self.result.messages, total)

    def as_known(self, archive: Archive) -> Archive:
        """Return the archive under the id that the journal has for it."""
        names = [archive.id, *archive.sessions]
        known = [conversation_of(self.journal, name) for name in names]
        conversation = next(filter(None, reversed(known)), archive.id)
        unclaimed = [name for name, owner in zip(names, known, strict=True) if owner is None]
        return replace(archive, id=conversation, sessions=unclaimed)

    def forked_from(self, parent: str, archive: Archive) -> Archive:
        """Give the archive its parent's refs for the messages that both begin with."""
        conversation = conversation_of(self.journal, parent) or parent

        def said() -> Iterator[ArchivedMessage]:
            inherited = archives.held(self.journal, conversation)
            for each in archive.said:
                if (known := next(inherited, None)) and archives.is_same(known, each):
                    yield each._replace(ref=known.ref)
                else:
                    inherited = iter(())
                    yield each

        return replace(archive, said=Reiterable(said))

    def write(
        self, archive: Archive, kept: int, on_batch: Callable[[], None] = lambda: None
    ) -> bool:
        """Write the archive's messages after the first `kept`, and tell whether there were any."""
        before = self.result.messages
        for count in archives.write(self.journal, archive, kept, self._redact):
            self.result.messages += count
            on_batch()
        if self.result.messages > before:
            self.result.sessions.append(archive.id)
        elif kept:
            self.result.unchanged += 1
        return self.result.messages > before

    def _new_from(self, archive: Archive) -> int | None:
        """Count the archive's messages that precede its new ones, or return None if none is new."""
        found = archives.overlap(self.journal, archive)
        if not found.archive_has_more:
            return None
        if not found.journal_has_more and not archives.has_run(self.journal, archive.id):
            return found.shared
        if self._is_part_of_held(archive):
            return None
        raise InvalidImport(
            f"the journal's session {archive.id!r} differs from it at message"
            f" {found.shared + 1}; give another --session, or prune that one first"
        )

    def _is_part_of_held(self, archive: Archive) -> bool:
        """Tell whether the journal has all of it: Hermes exports only its uncompacted rows."""
        journal, name = self.journal, archive.id
        keys = (known.fingerprint for known in archives.held(journal, name))
        is_hermes = archives.has_run(journal, name) or deletions.is_hosted(journal, name)
        said = (each.message for each in archive.said if not is_summary(each.message))
        return is_hermes and all(fingerprint(message) in keys for message in said)
