"""Set up a Hermes home that reaches nothing but a model on loopback."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

HERMES_MAIN = "from hermes_cli.main import main; main()"
# Newer hosts take `~/.hermes` for a live home, which no test run may open.
HOME_NAME = "hermes-home"


def environment(root: Path, url: str) -> dict[str, str]:
    """Return all the environment variables, with `root` as the user's home."""
    return {
        **(_on_windows(root) if os.name == "nt" else {"PATH": os.defpath}),
        "HOME": str(root),
        "HERMES_HOME": str(root / HOME_NAME),
        "TMPDIR": str(root / "tmp"),
        "LANG": "C.UTF-8",
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "HERMES_SKIP_NODE_BOOTSTRAP": "1",
        "TIRITH_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        # Whatever still tries the internet gets the scripted model, which refuses it.
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1,localhost",
    }


def _on_windows(root: Path) -> dict[str, str]:
    needed = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC")  # without them, no socket opens
    return {
        **{name: os.environ.get(name, "") for name in needed},
        "USERPROFILE": str(root),
        "APPDATA": str(root / "AppData" / "Roaming"),
        "LOCALAPPDATA": str(root / "AppData" / "Local"),
        "TEMP": str(root / "tmp"),
        "PYTHONUTF8": "1",
    }


def config(url: str, window: int) -> dict[str, dict[str, Any]]:
    route = {"provider": "custom", "base_url": f"{url}/v1", "api_key": "scripted-key"}
    return {
        "model": {"default": "scripted", "context_length": window, **route},
        "agent": {"environment_probe": False},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "models_dev": {"url": f"{url}/models-dev"},
        "updates": {"check": False},
        "curator": {"enabled": False},
        "nous": {"guest": False},
        "approvals": {"destructive_slash_confirm": False},
        "auxiliary": {"title_generation": {"enabled": False}},
    }


def lay_out(root: Path) -> None:
    """Create the folders, and fresh caches: Hermes has no offline switch, but trusts those."""
    for folder in (f"{HOME_NAME}/cache", "project", "tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    caches = {
        "models_dev_cache.json": {"none": {"models": {}}},
        "cache/openrouter_model_metadata.json": {"none": {"context_length": 64_000}},
        "cache/plugin-catalog.json": {"entries": []},
        ".update_check": {"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"},
    }
    for name, content in caches.items():
        (root / HOME_NAME / name).write_text(json.dumps(content))
