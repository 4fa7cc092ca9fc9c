"""Find the folder in which Hermes' tools work, which may be on another machine or in a sandbox."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from magic_hermes_governor.viewer import RemoteFolder

NO_FOLDER = ("", ".", "auto", "cwd")
"""The values of `terminal.cwd` that leave the choice to the backend."""

# A sandbox has none of this machine's folders, so Hermes uses its default in place of these.
_HOST_PATH = re.compile(r"/home/|/Users/|[^/]")


@dataclass(frozen=True)
class TerminalBackend:
    """Hermes' `terminal` settings. Those in config.yaml win over the `TERMINAL_*` variables."""

    section: Mapping[str, Any]
    variables: Mapping[str, str]

    @property
    def name(self) -> str:
        named = self.section.get("backend") or self.section.get("env_type") or self._setting("env")
        return str(named or "local").strip().lower()

    def working_folder(self, local: Path, chosen: str = "") -> Path | RemoteFolder:
        """Return where a conversation works that was started in `local`.

        `chosen` is the folder that the desktop app, an editor or a cron job has given it.
        """
        if self.name == "local":
            return local
        folder = chosen or str(self._setting("cwd") or "").strip()
        folder = "" if folder in NO_FOLDER else folder
        if self.name == "ssh":
            return self._over_ssh(folder)
        if self.name == "docker" and (mounted := self._mounted(folder, local)):
            return mounted
        inside = posixpath.normpath(folder) if folder and not _HOST_PATH.match(folder) else "~"
        return RemoteFolder(self.name, "sandbox", inside)

    def _over_ssh(self, folder: str) -> RemoteFolder:
        host, user = str(self._setting("ssh_host") or "").lower(), self._setting("ssh_user")
        if (port := str(self._setting("ssh_port") or 22)) != "22":
            host += f":{port}"
        if not folder.startswith("/"):  # each user has another home
            folder = folder if folder.startswith("~") else f"~/{folder}"
            host = f"{user}@{host}" if user else host
        return RemoteFolder("ssh", host, posixpath.normpath(folder))

    def _mounted(self, folder: str, local: Path) -> Path | None:
        """Return the folder of this machine that the container works in, if it does."""
        if str(self._setting("docker_mount_cwd_to_workspace")).lower() in ("true", "1", "yes"):
            named = Path(folder).expanduser()
            if not folder or (named.is_dir() and not folder.startswith(("/workspace", "/root"))):
                return named if folder else local
        inside = PurePosixPath(folder or "/root")
        for volume in self._volumes():
            source, _, target = re.sub(r":[a-zA-Z,]+$", "", volume).rpartition(":")
            outside = Path(source).expanduser()
            if outside.is_absolute() and inside.is_relative_to(target):  # else it is a named volume
                return outside / inside.relative_to(target)
        return None

    def _volumes(self) -> list[str]:
        volumes = self._setting("docker_volumes")
        try:
            volumes = json.loads(volumes) if isinstance(volumes, str) else volumes
        except ValueError:  # Hermes reports this itself, and starts no container
            return []
        return list(map(str, volumes)) if isinstance(volumes, list) else []

    def _setting(self, name: str) -> Any:
        value = self.section.get(name)
        return self.variables.get(f"TERMINAL_{name.upper()}") if value in (None, "") else value
