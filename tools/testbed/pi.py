"""The real Pi running a copy of Magic Context: the other side of the shared store."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from .node_checks import CACHE, npm

PACKAGE = "@earendil-works/pi-coding-agent"
VERSION = "0.83.0"  # The one that Magic Context 0.38.1 is developed against.
# Upstream will not create or migrate a store while it sees a Pi anywhere on the machine. Run
# under another name and with no title, ours cannot fail a test in another worker.
_KEEP_TITLE = "data:text/javascript,Object.defineProperty(process,'title',{get:()=>'',set(){}})"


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
    """It uses the current environment, and so the same home, settings and store as the test."""

    node: Path
    script: Path
    upstream_root: Path

    def ask(self, prompt: str, *, project: Path, provider_url: str, timeout: float = 180) -> str:
        """Run one turn against the chat-completions server at `provider_url`; return the reply."""
        agent = Path.home() / ".pi" / "agent"
        agent.mkdir(parents=True, exist_ok=True)
        provider = {"baseUrl": f"{provider_url}/v1", "api": "openai-completions", "apiKey": "none"}
        models = {"providers": {"loopback": {**provider, "models": [{"id": "scripted"}]}}}
        (agent / "models.json").write_text(json.dumps(models), encoding="utf-8")
        command = [str(self.node), "--import", _KEEP_TITLE, str(self.script), "--offline"]
        command += ["--no-extensions", "--extension", str(self.upstream_root / "dist" / "index.js")]
        command += ["--model", "loopback/scripted", "--print"]
        done = subprocess.run(
            command,
            input=prompt,
            cwd=project,
            env={**os.environ, "PI_CODING_AGENT_DIR": str(agent), "PI_TELEMETRY": "0"},
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        if done.returncode:
            raise RuntimeError(f"Pi exited with {done.returncode}: {done.stderr}")
        return done.stdout.strip()
