"""Give each change that was made here a revision, and write this machine's file."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..errors import ToolError
from ..files import replace_file
from ..journal.database import Journal
from ..journal.facts import Fact, Facts, Version, read_versions
from ..journal.state import Register
from ..secrets import mask
from .file_format import NewerFile, Revision, UnreadableFile, encoded, read_revisions
from .folders import SharedFolder, set_folder

_LOCK_SECONDS = 10


class Lineage(NamedTuple):
    """The revisions that a memory has been through. It holds no text, so erasing can pass it by."""

    heads: Sequence[str] = ()
    """Those that it now is. There are several if machines came to the same words separately."""
    replaces: Sequence[str] = ()
    erasures: Sequence[str] = ()
    overruled: Sequence[str] = ()
    """Those that forgot it elsewhere while it was being changed."""
    own: str = ""
    """The head that was made here, if one was."""
    state: str = ""
    """A digest of the memory at that head."""
    wordings: int = 0
    history: str = ""
    """A digest of its first so many `wordings`. Only an erasure changes those."""

    def describing(self, memory: Fact, versions: Sequence[Version]) -> Lineage:
        state, history = _state(memory), _history(versions)
        return self._replace(state=state, wordings=len(versions), history=history)


class Lineages:
    """Keeps the lineage of each of a scope's memories that has been sent or received."""

    def __init__(self, journal: Journal, scope: str) -> None:
        self._journal, self._register = journal, Register(journal, "lineages")
        self.memories = {each.id: each for each in sorted(Facts(journal, "memory", scope).all())}
        stored = ((int(number), fields) for number, fields in self._register.read().items())
        self.of = {n: Lineage(*fields) for n, fields in stored if n in self.memories}

    def keep(self, memory: Fact, lineage: Lineage) -> None:
        self.memories[memory.id], self.of[memory.id] = memory, lineage
        self._register.write(str(memory.id), lineage)

    def note_changes(self, *, with_new: bool) -> None:
        """Make a revision of each memory that is no longer as its lineage describes it."""
        versions, changed = read_versions(self._journal, [*self.memories.values()]), []
        for number, memory in self.memories.items():
            if not (old := self.of.get(number)) and not (with_new and _may_leave(memory)):
                continue
            is_erased = old and old.history != _history(versions[number][: old.wordings])
            if old and old.state == _state(memory) and not is_erased:
                continue
            old, own = old or Lineage(), secrets.token_hex(6)
            erasures = [*old.erasures, own] if is_erased else old.erasures
            new = Lineage([own], [*old.replaces, *old.heads], erasures, old.overruled, own)
            changed.append((memory, new.describing(memory, versions[number])))
        if changed:
            with self._journal.transaction():
                for memory, lineage in changed:
                    self.keep(memory, lineage)

    def own_revisions(self, author: str) -> Iterator[Revision]:
        own = [m for number, m in self.memories.items() if self.of.get(number, Lineage()).own]
        versions = read_versions(self._journal, own)
        for memory in own:
            lineage, text = self.of[memory.id], memory.content if _may_leave(memory) else ""
            by_user = memory.is_users if text else versions[memory.id][-1].author.startswith("user")
            about = (memory.category, by_user, memory.updated, memory.until)
            yield Revision(lineage.own, author, text, *about, lineage.replaces, lineage.erasures)


class Dispatch(NamedTuple):
    file: Path
    memories: int
    """How many memories the file holds."""
    kept_back: list[int]
    """The memories that may hold a credential."""


def send(journal: Journal, shared: SharedFolder) -> Dispatch:
    """Bring this machine's file up to date. The caller holds the lock."""
    shared, lineages = set_folder(journal, shared), Lineages(journal, shared.scope)
    lineages.note_changes(with_new=True)
    revisions, path = [*lineages.own_revisions(shared.author)], shared.own_file
    document = encoded(shared.author, revisions)
    if not Path(shared.folder).is_dir():  # a disk that is not mounted, or another branch
        raise ToolError(f"there is no folder {shared.folder}")
    if not _holds(path, document):
        path.parent.mkdir(exist_ok=True)
        path.touch(0o600 if shared.is_personal else 0o666)  # teammates may be users of this machine
        replace_file(path, [document], keep_access=True)
    kept_back = [n for n, m in lineages.memories.items() if m.is_current and not _may_leave(m)]
    return Dispatch(path, sum(bool(each.text) for each in revisions), kept_back)


@contextmanager
def locked(journal: Journal) -> Iterator[None]:
    """Keep two conversations that start together from both taking in the same memory."""
    try:
        with FileLock(f"{journal.path}.sync.lock", _LOCK_SECONDS, mode=0o600):
            yield
    except Timeout as error:
        raise ToolError("another sync is still running") from error


def _holds(path: Path, document: bytes) -> bool:
    """Compare what a file says, as git may have changed its line endings."""
    with suppress(UnreadableFile):
        try:
            read_revisions(path)
        except NewerFile as reason:
            raise ToolError(f"{path} is left as it is: {reason}") from None
        return bool(json.loads(path.read_bytes()) == json.loads(document))
    return False


def _may_leave(memory: Fact) -> bool:
    return memory.is_current and mask(memory.content) == memory.content


def _state(memory: Fact) -> str:
    said = [memory.content, memory.category, memory.is_users, memory.until]
    return _digest(said if memory.is_current else [])


def _history(versions: Sequence[Version]) -> str:
    return _digest([version.content for version in versions])


def _digest(values: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
