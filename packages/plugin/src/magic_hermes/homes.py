"""Find a Hermes profile and read its config.yaml as Hermes does, without importing Hermes."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_VARIABLE = re.compile(r"\$\{([^}]+)\}")


class HomeError(Exception):
    """There is no such profile, or its config.yaml cannot be read."""


def find_home(profile: str | None = None) -> Path:
    """The named profile, else the one in HERMES_HOME, else the one `hermes profile use` chose."""
    given = Path(os.environ.get("HERMES_HOME", "").strip() or _platform_home()).absolute()
    in_a_profile = given.parent.name == "profiles"
    root = given.parent.parent if in_a_profile else given
    if profile is None:
        # Under `hermes magic`, Hermes has made the choice already.
        if in_a_profile or "hermes_cli.main" in sys.modules:
            return given
        profile = _sticky_profile(root)
    name = profile.strip().lower()
    if name == "default":
        return root
    if not (_PROFILE_NAME.fullmatch(name) and (root / "profiles" / name).is_dir()):
        raise HomeError(f"there is no profile {profile!r} in {root}; see `hermes profile list`")
    return root / "profiles" / name


def read_config(home: Path) -> dict[str, Any]:
    from ruamel.yaml import YAML, YAMLError

    path = home / "config.yaml"
    yaml = YAML(typ="safe", pure=True)
    yaml.allow_duplicate_keys = True
    try:
        config = yaml.load(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise HomeError(f"{path}: {error.strerror}") from error
    except (YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise HomeError(f"{path}{where}: not valid YAML") from None
    return dict(_expanded(config)) if isinstance(config, dict) else {}


def _platform_home() -> Path:
    if os.name == "nt":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def _sticky_profile(root: Path) -> str:
    try:
        return (root / "active_profile").read_text("utf-8").strip() or "default"
    except (OSError, ValueError):
        return "default"


def _expanded(value: Any) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), value)
    if isinstance(value, dict):
        return {key: _expanded(inner) for key, inner in value.items()}
    return value
