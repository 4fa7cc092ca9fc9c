"""What Hermes' own loaders make of a home."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..profile.config import Config
from ..profile.errors import SetupError
from .required_settings import ENABLED, ENGINE, ENGINE_SETTING, PLUGIN
from .shim import shim_path

REINSTALL = "Run `tools/install` in a clone of magic-hermes, or install it again as you did before."
_SCRIPT = Path(__file__).with_name("hermes_probe.py")


@dataclass(frozen=True)
class Loaded:
    python: str
    wheels: dict[str, Any] = field(default_factory=dict)
    version: str = ""
    selected: str | None = None
    engine: str = ""
    provider: str = ""
    error: str = ""
    assumptions: dict[str, str] = field(default_factory=dict)
    """The problem with each assumption about Hermes, which is empty if it holds."""

    def require_plugin(self) -> None:
        if "magic-hermes" not in self.wheels:
            raise SetupError(
                f"Hermes' interpreter, {self.python}, does not have magic-hermes;"
                " `hermes update` can remove it.",
                REINSTALL,
            )

    def require_engine(self) -> None:
        if self.engine and not self.engine.startswith("magic_hermes."):
            raise SetupError(
                f"Hermes takes one context engine, and {self.engine} was registered first.",
                "Turn its plugin off with `hermes plugins disable NAME`.",
            )
        if not self.engine:
            cause = self.error.rstrip(".") or "it loaded no such plugin"
            safe_mode = os.environ.get("HERMES_SAFE_MODE")
            raise SetupError(
                f"Hermes did not load our engine: {cause}.",
                "Unset HERMES_SAFE_MODE." if safe_mode else REINSTALL,
            )
        if self.selected != ENGINE:
            raise SetupError(
                f"Hermes reads {ENGINE_SETTING} as {self.selected!r}, whatever we set.",
                "Look for a config.yaml that an administrator manages, and run `hermes doctor`.",
            )

    def require_provider(self) -> None:
        if not self.provider.startswith("magic_hermes."):
            raise SetupError(
                f"Hermes did not load our memory provider, but {self.provider or 'none'}.",
                "Run `magic-hermes install`, which writes the folder that Hermes 0.19 needs.",
            )


def ask_hermes(
    python: str, home: Path, config: Config, *options: str, timeout: float | None
) -> Loaded:
    """Load `config` and the home's plugins in a throwaway home, since loading writes to a home.

    Raises `subprocess.TimeoutExpired`, or `SetupError` if the interpreter gives no answer.
    """
    with TemporaryDirectory(prefix="magic-hermes-") as folder:
        trial_home, answer = Path(folder, "home"), Path(folder, "answer.json")
        trial_home.mkdir()
        (trial_home / "config.yaml").write_bytes(config.text.encode())
        if (plugins := shim_path(home).parents[1]).is_dir():
            _mirror(plugins, trial_home / "plugins")
        variables = {"HERMES_HOME": str(trial_home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
        if set(map(str, config.names(ENABLED))) <= {PLUGIN}:
            # Hermes spends half of its time on its bundled backends, and none is a context engine.
            variables["HERMES_BUNDLED_PLUGINS"] = str(Path(folder, "none"))
        said = _run(python, {**os.environ, **variables}, answer, options, timeout)
        if not answer.exists():
            reason = f"{python} ended without loading Hermes: {said.strip()[-300:] or 'no output'}."
            raise SetupError(reason, "Run `hermes doctor`.")
        return Loaded(python, **json.loads(answer.read_bytes()))


def _mirror(folder: Path, mirror: Path) -> None:
    if sys.platform == "win32":  # where a link needs a privilege
        shutil.copytree(folder, mirror, ignore=shutil.ignore_patterns(".*", "node_modules", "venv"))
    else:
        mirror.symlink_to(folder)


def _run(
    python: str,
    variables: dict[str, str],
    answer: Path,
    options: Sequence[str],
    timeout: float | None,
) -> str:
    if python == sys.executable and "hermes_cli.main" in sys.modules:
        # A managed Hermes puts its environment on the path as it starts.
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    try:
        return subprocess.run(
            [python, "-B", "-c", _SCRIPT.read_text(encoding="utf-8"), str(answer), *options],
            cwd=answer.parent,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        ).stderr
    except OSError as error:
        reason = f"{python} cannot be run: {error.strerror}."
        raise SetupError(reason, "Name Hermes' interpreter with --hermes-python.") from error
