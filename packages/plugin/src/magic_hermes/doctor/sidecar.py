"""Check the sidecar's handshake, and the tools and commands of Magic Context that we rely on."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from magic_hermes_bridge import Runtime, user_config_path

from ..install.versions import adoption_path
from .checks import CheckResult, Rows, out_of_time
from .environment import Environment

_COMMANDS = ("ctx-flush", "ctx-status", "ctx-wrapup")
TOOLS = ("ctx_expand", "ctx_memory", "ctx_note", "ctx_reduce", "ctx_search")
_WITHOUT_LIMIT = 86_400


def check_sidecar(environment: Environment, store: Path | None) -> Rows:
    """Start a sidecar on `store`, or on a throwaway store if that is None."""
    if not (runtime := environment.runtime.or_none()):
        return
    answer = _visit(runtime, store, environment.clock.until(0.85) or _WITHOUT_LIMIT)
    if answer.get("timed_out"):
        yield out_of_time("sidecar.handshake")
    elif "reason" in answer:
        yield environment.upstream_problem("sidecar.handshake", answer["reason"], answer["fix"])
    else:
        opened = "the shared store" if answer["on_real_store"] else "a throwaway store"
        yield CheckResult("sidecar.handshake", "PASS", f"The sidecar started and opened {opened}")
        yield _surface(answer, runtime, environment)
        yield _dreamer(is_on=answer["dreamer"])


def _dreamer(*, is_on: bool) -> CheckResult:
    if is_on:
        return CheckResult("dreamer", "PASS", "The Dreamer is on; `magic-hermes dream` runs it now")
    finding = f'The Dreamer is off; `"dreamer": {{}}` in {user_config_path()} turns it on'
    return CheckResult("dreamer", "INFO", finding)


def _surface(answer: dict[str, Any], runtime: Runtime, environment: Environment) -> CheckResult:
    if lost := answer["unmatched_edits"] + [c for c in _COMMANDS if c not in answer["commands"]]:
        reason = f"Magic Context {runtime.copy.version} lacks {', '.join(lost)}."
        return environment.upstream_problem("sidecar.surface", reason, adoption_path(runtime.copy))
    if absent := [tool for tool in TOOLS if tool not in answer["tools"]]:
        fix = "If that is not meant, look for the setting that turns it off in magic-context.jsonc."
        return CheckResult("sidecar.surface", "WARN", f"It does not offer {', '.join(absent)}", fix)
    return CheckResult(
        "sidecar.surface", "PASS", "Every tool, command and function we rely on is there"
    )


def _visit(runtime: Runtime, store: Path | None, seconds: float) -> dict[str, Any]:
    with TemporaryDirectory(prefix="magic-hermes-") as folder:
        request = [folder, *runtime.node, runtime.copy.root, store or "", seconds]
        done = subprocess.run(
            [sys.executable, "-B", "-m", f"{__package__}.sidecar_probe", *map(str, request)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds + 5,
        )
    if done.returncode:
        return {"reason": f"The sidecar was not started: {done.stderr.strip()[-200:]}.", "fix": ""}
    return dict(json.loads(done.stdout))
