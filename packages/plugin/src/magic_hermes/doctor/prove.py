"""`doctor --prove`: one real Hermes turn in a throwaway home, on the backend in use."""

from __future__ import annotations

import json
import os
import shutil
import site
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from magic_hermes_bridge import Runtime, data_root

from ..install import required_settings, shim
from ..install.file_transaction import FileTransaction
from ..profile.config import Config
from . import offline
from .environment import Environment
from .results import CheckResult, Rows
from .scripted_model import CLOSING, ScriptedModel
from .sidecar import TOOLS

_PROMPT = "Remember a fact, then look it up."
_FIX = "Mend what the rows above name, then run `magic-hermes doctor --prove` again."


def check_proof(environment: Environment) -> Rows:
    if not (python := environment.python.or_none()):
        yield CheckResult(
            "prove.turn", "FAIL", "There is no Hermes to run.", "Pass --hermes-python."
        )
        return
    runtime = _runtime(environment)
    scratch = TemporaryDirectory(prefix="magic-hermes-", ignore_cleanup_errors=True)
    with scratch as folder, ScriptedModel() as model:
        root = Path(folder).resolve()
        variables = prepare_home(root, environment, model.url, offline.config(model.url, 100_000))
        failure = _run_turn(python, root, variables, environment.clock.until())
        has_store = any(root.glob(".local/share/cortexkit/*/context.db"))
    if failure:
        yield CheckResult("prove.turn", "FAIL", f"Hermes did not finish a turn: {failure}", _FIX)
        return
    if runtime and not has_store:
        yield CheckResult("prove.turn", "FAIL", "The turn did not run on Magic Context", _FIX)
    else:
        backend = f"Magic Context {runtime.copy.version}" if runtime else "the embedded backend"
        yield CheckResult(
            "prove.turn", "PASS", f"Hermes ran a turn in a throwaway home, on {backend}"
        )
    yield from _findings(model)


def _findings(model: ScriptedModel) -> Rows:
    if absent := [tool for tool in TOOLS if tool not in model.offered]:
        yield CheckResult(
            "prove.tools", "FAIL", f"The model was not offered {', '.join(absent)}", _FIX
        )
        return
    yield CheckResult("prove.tools", "PASS", f"The model was offered {', '.join(TOOLS)}")
    written, found = [*model.results, "nothing", "nothing"][:2]
    if model.call_sign in found:
        finding = f"ctx_memory wrote the call sign {model.call_sign}, and ctx_search recalled it"
        yield CheckResult("prove.memory", "PASS", finding)
    else:
        finding = f"No memory was recalled. ctx_memory: {written[:150]} ctx_search: {found[:150]}"
        yield CheckResult("prove.memory", "FAIL", finding, _FIX)


def _runtime(environment: Environment) -> Runtime | None:
    return None if environment.settings.backend == "embedded" else environment.runtime.or_none()


def prepare_home(
    root: Path, environment: Environment, url: str, settings: Mapping[str, Any]
) -> dict[str, str]:
    """A throwaway home on the backend in use. Returns the variables that select it."""
    runtime = _runtime(environment)
    offline.lay_out(root)
    home = root / offline.HOME_NAME
    bare = Config(home / "config.yaml", json.dumps(settings))
    with FileTransaction() as changes:
        shim.write(home, changes)
        config = required_settings.wired(bare, "magic-context" if runtime else "embedded")
        changes.write(config.path, config.text.encode())
    # Python must find the packages that it finds in the real home.
    python = {"PYTHONUSERBASE": site.getuserbase(), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    return offline.environment(root, url) | python | (_lend(runtime, root) if runtime else {})


def _lend(runtime: Runtime, root: Path) -> dict[str, str]:
    data, settings = root / ".local/share", root / ".config/cortexkit/magic-context.jsonc"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"embedding": {"provider": "off"}}')  # The default downloads a model.
    with suppress(FileNotFoundError):
        shutil.copytree(data_root() / "certified", data / data_root().name / "certified")
    return {
        "MAGIC_CONTEXT_PACKAGE_ROOT": str(runtime.copy.root),
        "MAGIC_HERMES_NODE": str(runtime.node.path),
        # Marks the store as private, or any Pi on this machine would block its creation.
        "MAGIC_CONTEXT_TEST_DATA_DIR": str(data),
    }


def _run_turn(python: str, root: Path, environment: dict[str, str], seconds: float | None) -> str:
    """Returns what went wrong, if anything did."""
    try:
        done = subprocess.run(
            [python, "-c", offline.HERMES_MAIN, "-z", _PROMPT],
            cwd=root / "project",
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
        )
    except OSError as error:
        return f"{python} cannot be run: {error.strerror}"
    if done.returncode == 0 and CLOSING in done.stdout:
        return ""
    return (done.stdout + done.stderr).strip()[-300:] or f"exit code {done.returncode}"
