"""Record the folder through which each scope is shared."""

from __future__ import annotations

import re
import secrets
from pathlib import Path
from typing import NamedTuple

from ..errors import ToolError
from ..journal.database import Journal
from ..journal.state import Register
from ..memory.scope_usage import SHARED_FOLDERS
from ..viewer import ScopeKey
from .file_format import SUFFIX


class SharedFolder(NamedTuple):
    scope: str
    folder: str
    author: str
    is_accepted: bool = False
    """Whether what a person saved elsewhere counts as the user's own word here."""
    file_name: str = ""
    inode: int = 0
    """That of the journal's folder. A copied home has another, and so takes a file of its own."""

    @property
    def is_personal(self) -> bool:
        return ScopeKey(self.scope).kind == "personal"

    @property
    def own_file(self) -> Path:
        return Path(self.folder, "personal" if self.is_personal else "", self.file_name)

    def files(self) -> list[Path]:
        """Return every machine's file, this one's included."""
        return sorted(filter(Path.is_file, self.own_file.parent.glob(f"[!.]*{SUFFIX}")))


def shared_folders(journal: Journal) -> dict[str, SharedFolder]:
    stored = Register(journal, SHARED_FOLDERS).read().items()
    return {scope: SharedFolder(scope, *fields) for scope, fields in stored if fields}


def set_folder(journal: Journal, shared: SharedFolder) -> SharedFolder:
    """Record a scope's folder, and return it with the name of this machine's file."""
    for other in shared_folders(journal).values():
        is_alike = (other.folder, other.is_personal) == (shared.folder, shared.is_personal)
        if is_alike and other.scope != shared.scope:
            raise ToolError(f"{shared.folder} is in use for {other.scope}; name another folder")
    inode = journal.path.parent.stat().st_ino if journal.path else 0
    if not shared.file_name or shared.inode != inode:
        words = [*re.findall(r"[a-z0-9]+", shared.author.lower()), secrets.token_hex(4)]
        shared = shared._replace(file_name="-".join(words) + SUFFIX, inode=inode)
    if shared != shared_folders(journal).get(shared.scope):
        Register(journal, SHARED_FOLDERS).write(shared.scope, shared[1:])
    return shared


def stop_sharing(journal: Journal, scope: str) -> None:
    Register(journal, SHARED_FOLDERS).write(scope, None)
