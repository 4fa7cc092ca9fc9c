"""Which Hermes home a command acts on, by the rules of Hermes' own launcher."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from .errors import SetupError

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def find_home(profile: str | None = None) -> Path:
    """Return the home of `profile`, else the one in HERMES_HOME, else Hermes' active one."""
    named = os.environ.get("HERMES_HOME", "").strip()
    home = Path(named or _usual_home()).expanduser().absolute()
    is_inside_hermes = "hermes_cli.main" in sys.modules  # whose launcher has chosen already
    if profile is None and (home.parent.name == "profiles" or is_inside_hermes):
        return home
    root = hermes_root(home)
    name = (_active_profile(root) if profile is None else profile).strip().lower()
    if name == "default":
        return home if profile is None else root
    if not _PROFILE_NAME.fullmatch(name):
        raise SetupError(f"{name!r} cannot be a profile's name.", "See `hermes profile list`.")
    if not (root / "profiles" / name).is_dir():
        raise SetupError(
            f"Hermes has no profile {name} in {root / 'profiles'}.",
            f"Create it with `hermes profile create {name}`.",
        )
    return root / "profiles" / name


def hermes_root(home: Path) -> Path:
    """Return the default profile's home, which holds the other profiles."""
    usual = _usual_home()
    if home.resolve().is_relative_to(usual.resolve()):
        return usual
    return home.parents[1] if home.parent.name == "profiles" else home


def _usual_home() -> Path:
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA", "").strip()
        return Path(local or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def _active_profile(root: Path) -> str:
    try:
        return (root / "active_profile").read_text(encoding="utf-8-sig").strip() or "default"
    except (OSError, UnicodeDecodeError):
        return "default"


def journal_path(home: Path) -> Path:
    return home / "magic-hermes" / "journal.db"
