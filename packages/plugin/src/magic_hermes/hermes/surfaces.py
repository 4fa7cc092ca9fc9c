"""Read the person, the chat and the folder, as each of Hermes' surfaces names them.

All of it is read from the agent or from context variables. The process's environment is changed by
every cron job and every other conversation, so it counts only as it was at the start.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from magic_hermes_governor.hermes_db import API_SERVER, Place, place_of

from ..profile.terminal_backend import NO_FOLDER
from . import internals

_KEYLESS_API_CALLER = "default"
_terminal_folders: dict[Path, Path] = {}


def place_of_agent(agent: Any, platform: str, gateway_key: str) -> Place | None:
    """Return the agent's person and chat, or None if it has neither, as in the terminal."""
    platform = getattr(agent, "platform", None) or platform
    user, _, chat, chat_type, key = internals.gateway_identity(agent)
    if platform == API_SERVER:
        return Place(platform, key or gateway_key or _KEYLESS_API_CALLER)
    if not (user or chat):
        return None
    # The session's key holds the chat and its type too, in case Hermes moves them on the agent.
    row = {"source": platform, "user_id": user, "chat_id": chat, "chat_type": chat_type}
    row |= {"id": getattr(agent, "session_id", ""), "session_key": key or gateway_key}
    return place_of(row) or Place(platform, user, chat, chat_type)


def place_of_source(source: Any) -> Place:
    """Convert a gateway's `SessionSource`."""
    platform = "cli" if source.platform.value == "local" else source.platform.value
    user, chat = str(source.user_id or ""), str(source.chat_id or "")
    return Place(platform, user, chat or user, source.chat_type or "")


def is_home_chat(place: Place | None) -> bool:
    """Tell whether this is the direct chat to which Hermes sends the operator's notices."""
    if place is None or place.is_shared:
        return False
    return os.environ.get(f"{place.platform.upper()}_HOME_CHANNEL") == place.chat


def terminal_folder(agent: Any) -> Path:
    """Return the session's folder in the desktop app or an editor, or else the process's."""
    chosen = internals.session_folder() or getattr(agent, "session_cwd", None)
    if chosen and Path(chosen).expanduser().is_dir():
        return Path(chosen).expanduser()
    current = _current_folder()
    if current not in _terminal_folders:
        # Importing the gateway, as 0.20 does in its first turn, points TERMINAL_CWD at home.
        named = "" if "gateway.run" in sys.modules else os.environ.get("TERMINAL_CWD", "")
        _terminal_folders[current] = _first_folder(named) or current
    return _terminal_folders[current]


def gateway_folder() -> Path:
    """Return the folder in which cron jobs and a gateway's users work."""
    named = _first_folder(internals.configured_folder(), *internals.FOLDERS_AT_START)
    return named or (Path.home() if internals.runs_gateway() else _current_folder())


def _first_folder(*names: str) -> Path | None:
    folders = (Path(name.strip()).expanduser() for name in names if name.strip() not in NO_FOLDER)
    return next((folder for folder in folders if folder.is_dir()), None)


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:  # it was deleted
        return Path.home()
