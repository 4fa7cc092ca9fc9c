"""The real Pi running a copy of Magic Context: the other side of the shared store."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from magic_hermes_governor.providers.limits import reply_room

from .node_checks import CACHE, npm
from .provider import Provider

PACKAGE = "@earendil-works/pi-coding-agent"
VERSION = "0.83.0"  # The one that Magic Context 0.38.1 is developed against.
HISTORIAN_MODEL = "historian/scripted"
# Upstream will not create or migrate a store while it sees a Pi anywhere on the machine. Run
# under another name and with no title, ours cannot fail a test in another worker.
_KEEP_TITLE = "data:text/javascript,Object.defineProperty(process,'title',{get:()=>'',set(){}})"

_Route = tuple[str, dict[str, int]]
"""A server's address, and the limits of its model."""


def install_pi(node: Path) -> Path:
    """Pi's entry script, installed from npm into the checkout's cache on first use."""
    prefix = CACHE / f"pi-{VERSION}"
    prefix.mkdir(parents=True, exist_ok=True)
    script = prefix / "cli.js"
    with FileLock(prefix / "install.lock"):
        if not script.exists():
            options = ("--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund")
            if npm(node, prefix, "install", *options, f"{PACKAGE}@{VERSION}"):
                raise RuntimeError(f"npm could not install {PACKAGE}@{VERSION}")
            script.symlink_to(Path("node_modules", PACKAGE, "dist", "cli.js"))
    return script


@dataclass(frozen=True)
class Pi:
    node: Path
    script: Path
    upstream_root: Path

    def ask(self, prompt: str, *, project: Path, provider_url: str, timeout: float = 180) -> str:
        """One turn in the current environment, and so on the test's own settings and store."""
        done = subprocess.run(
            [*self._command(), "--print"],
            input=prompt,
            cwd=project,
            env=_knowing(os.environ, loopback=(provider_url, {})),
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        if done.returncode:
            raise RuntimeError(f"Pi exited with {done.returncode}: {done.stderr}")
        return done.stdout.strip()

    @contextmanager
    def conversation(
        self,
        project: Path,
        environment: Mapping[str, str],
        provider: Provider,
        historian: Provider,
        options: Sequence[str | Path] = (),
    ) -> Iterator[Callable[[str], None]]:
        """One Pi for many turns. What this yields sends a prompt, and waits for the turn's end."""
        limits = {"contextWindow": provider.window, "maxTokens": reply_room({}, provider.window)}
        routes = {"loopback": (provider.url, limits), "historian": (historian.url, limits)}
        with subprocess.Popen(
            [*self._command(), *options, "--mode", "rpc"],
            cwd=project,
            env=_knowing(environment, **routes),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            try:
                yield partial(_say, process)
                process.communicate(timeout=60)
            finally:
                process.kill()

    def _command(self) -> list[str]:
        command = [str(self.node), "--import", _KEEP_TITLE, str(self.script), "--offline"]
        command += ["--no-extensions", "--extension", str(self.upstream_root / "dist" / "index.js")]
        return [*command, "--model", "loopback/scripted"]


def _knowing(environment: Mapping[str, str], **routes: _Route) -> dict[str, str]:
    """The environment of a Pi that has these providers, each with one model named `scripted`."""
    agent = Path(environment["HOME"], ".pi", "agent")
    agent.mkdir(parents=True, exist_ok=True)
    chat = {"api": "openai-completions", "apiKey": "none"}
    providers = {
        name: {**chat, "baseUrl": f"{url}/v1", "models": [{"id": "scripted", **limits}]}
        for name, (url, limits) in routes.items()
    }
    (agent / "models.json").write_text(json.dumps({"providers": providers}), encoding="utf-8")
    return {
        **environment,
        "PI_CODING_AGENT_DIR": str(agent),
        "PI_OFFLINE": "1",
        "PI_TELEMETRY": "0",
    }


def _say(process: subprocess.Popen[str], prompt: str) -> None:
    assert process.stdin
    assert process.stdout
    print(json.dumps({"type": "prompt", "message": prompt}), file=process.stdin, flush=True)
    for event in map(json.loads, process.stdout):
        if event.get("success") is False:
            raise RuntimeError(f"Pi refused the prompt: {event.get('error')}")
        if event["type"] == "agent_settled":
            return
    raise RuntimeError(f"Pi exited with {process.wait()}")
