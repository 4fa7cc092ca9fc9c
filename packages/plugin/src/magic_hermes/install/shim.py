"""The folder through which Hermes 0.19, which has no entry point for it, finds our provider."""

from __future__ import annotations

import shutil
from pathlib import Path

from ..profile.errors import SetupError
from .file_transaction import FileTransaction, remove_if_empty
from .required_settings import PROVIDER

# Hermes looks for the base class's name in the text before it imports anything.
_SOURCE = b'''"""The MemoryProvider of magic-hermes. `magic-hermes uninstall` removes this."""

from magic_hermes.provider import register

__all__ = ["register"]
'''


def shim_path(home: Path) -> Path:
    return home / "plugins" / PROVIDER / "__init__.py"


def is_current(home: Path) -> bool:
    path = shim_path(home)
    return path.is_file() and path.read_bytes() == _SOURCE


def is_ours(home: Path) -> bool:
    path = shim_path(home)
    return path.is_file() and b"magic_hermes" in path.read_bytes()


def require_free(home: Path) -> None:
    if shim_path(home).exists() and not is_ours(home):
        raise SetupError(f"{shim_path(home).parent} holds another plugin.", "Move it away.")


def write(home: Path, changes: FileTransaction) -> None:
    folder = shim_path(home).parent
    if not folder.exists():
        changes.make_folder(folder)
        changes.own_folder(folder)
    changes.write(shim_path(home), _SOURCE)


def remove(home: Path) -> None:
    path = shim_path(home)
    path.unlink()
    shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    remove_if_empty(path.parent)
