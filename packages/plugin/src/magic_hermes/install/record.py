"""What install did to one Hermes home, for uninstall and doctor."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..profile.config import Config
from ..profile.errors import SetupError
from . import required_settings

_FORMAT = 1


@dataclass(frozen=True)
class HomeRecord:
    backend: str = ""
    """The one that install verified."""
    replaced: dict[str, dict[str, Any]] = field(default_factory=dict)
    backup: str = ""
    """The name of the config's backup from before any install, if only installs came since."""
    digest: str = ""
    """Of the config as install left it."""

    @staticmethod
    def path(home: Path) -> Path:
        return home / "magic-hermes" / "install.json"

    @classmethod
    def read(cls, home: Path) -> HomeRecord:
        """Return the home's record, or an empty one if there is none."""
        try:
            return cls._from_json(json.loads(cls.path(home).read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise SetupError(
                f"{cls.path(home)} cannot be read: {error}.",
                "Upgrade magic-hermes, or delete that file.",
            ) from error

    @classmethod
    def _from_json(cls, fields: Any) -> HomeRecord:
        if fields["format"] != _FORMAT:
            raise ValueError(f"it has format {fields['format']!r}, not {_FORMAT}")
        replaced = {name: dict(each) for name, each in dict(fields["replaced"]).items()}
        return cls(str(fields["backend"]), replaced, str(fields["backup"]), str(fields["digest"]))

    def to_bytes(self) -> bytes:
        return json.dumps({"format": _FORMAT, **asdict(self)}, indent=2, default=str).encode()

    def after(self, old: Config, new: Config, backup: Path | None) -> HomeRecord:
        """Add a change to the record. A value that an earlier install wrote is never restored."""
        history = dict(self.replaced)
        for name, change in required_settings.replaced(old, new).items():
            is_ours = name in history and history[name]["now"] == change.get("was")
            history[name] = {**history[name], "now": change["now"]} if is_ours else change
        if self.digest:
            original = self.backup if self.digest == _digest(old) else ""
        else:
            is_fresh = old.get(required_settings.ENGINE_SETTING) != required_settings.ENGINE
            original = backup.name if backup and is_fresh else ""
        return replace(self, replaced=history, backup=original, digest=_digest(new))

    def restored(self, config: Config) -> Config:
        """Return the config without our settings: byte for byte, unless it was edited since."""
        expected = required_settings.unwired(config, self.replaced)
        if self.backup and self.digest == _digest(config):
            with suppress(OSError, ValueError, SetupError):
                original = Config(
                    config.path, config.path.with_name(self.backup).read_bytes().decode()
                )
                if _settings(original) == _settings(expected):
                    return original
        return expected


def _digest(config: Config) -> str:
    return hashlib.sha256(config.text.encode()).hexdigest()


def _settings(config: Config) -> dict[str, Any]:
    """Return the config's settings, treating an empty setting as an absent one."""
    sections = {
        name: {key: item for key, item in value.items() if item} if type(value) is dict else value
        for name, value in config.data.items()
    }
    return {name: value for name, value in sections.items() if value}
