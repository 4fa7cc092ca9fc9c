"""A throwaway Hermes home that reaches nothing but the scripted provider."""

from __future__ import annotations

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from .provider import Provider

# Read at import, before the tests' fixtures clear the environment.
HERMES_PYTHON = os.environ.get("MAGIC_HERMES_TEST_PYTHON") or sys.executable

_HERMES_MAIN = "from hermes_cli.main import main; main()"


class Home:
    def __init__(self, root: Path, provider: Provider, python: str = HERMES_PYTHON) -> None:
        self.root, self.provider, self.python = root, provider, python
        self.hermes = root / ".hermes"
        self.project = root / "project"
        self.journal = self.hermes / "magic-hermes" / "journal.db"
        self.store = root / ".local" / "share" / "cortexkit" / "magic-context" / "context.db"
        self.environment = _environment(root, provider.url)
        for folder in (self.hermes / "cache", self.project, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        _seed_caches(self.hermes)
        self.configure(_offline_config(provider))

    def configure(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        path, yaml = self.hermes / "config.yaml", YAML()
        config = yaml.load(path) if path.exists() else {}
        for section, values in changes.items():
            config.setdefault(section, {}).update(values)
        yaml.dump(config, path)

    def install(self, *arguments: str) -> None:
        done = self.magic_hermes("install", *arguments)
        if done.returncode:
            raise RuntimeError(f"magic-hermes install failed:\n{done.stdout}{done.stderr}")

    def use_magic_context(self, package_root: Path, node: Path) -> None:
        self.install("--backend", "embedded")  # quick: it starts no sidecar
        self.configure({"magic_hermes": {"backend": "magic-context"}})
        self.environment |= {
            "MAGIC_CONTEXT_PACKAGE_ROOT": str(package_root),
            "MAGIC_HERMES_NODE": str(node),
            # Marks the store as private, or any Pi on this machine would block its creation.
            "MAGIC_CONTEXT_TEST_DATA_DIR": str(self.store.parents[2]),
        }
        self.configure_upstream({})

    def configure_upstream(self, settings: Mapping[str, Any]) -> None:
        """Embeddings are off unless asked for, since the default downloads a model."""
        path = self.root / ".config" / "cortexkit" / "magic-context.jsonc"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"embedding": {"provider": "off"}, **settings}))

    def use_wire(self, api_mode: str) -> None:
        url = self.provider.url
        if api_mode == "bedrock_converse":
            self.configure({"model": {"provider": "bedrock", "default": "amazon.nova-pro-v1:0"}})
            self.environment |= {
                "AWS_ENDPOINT_URL": url,
                "AWS_ACCESS_KEY_ID": "scripted",
                "AWS_SECRET_ACCESS_KEY": "scripted",
                "AWS_REGION": "us-east-1",
            }
        elif api_mode == "anthropic_messages":
            # Hermes marks a request for caching only when the model is a Claude.
            route = {"base_url": f"{url}/anthropic", "default": "claude-scripted"}
            self.configure({"model": {"api_mode": api_mode, **route}})
        else:
            self.configure({"model": {"api_mode": api_mode}})

    def magic_hermes(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run("-m", "magic_hermes.cli", *arguments)

    def run_hermes(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run("-c", _HERMES_MAIN, *arguments)

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.python, *arguments],
            env=self.environment,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def query(self, database: Path, sql: str, *parameters: object) -> list[Any]:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(sql, parameters).fetchall()

    def failures(self) -> list[str]:
        """What the plugin logged as having failed open."""
        log = self.hermes / "logs" / "agent.log"
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        return [line for line in lines if "magic-hermes: " in line and " failed: " in line]


def _environment(root: Path, url: str) -> dict[str, str]:
    return {
        "PATH": os.defpath,
        "HOME": str(root),
        "HERMES_HOME": str(root / ".hermes"),
        "TMPDIR": str(root / "tmp"),
        "LANG": "C.UTF-8",
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "HERMES_SKIP_NODE_BOOTSTRAP": "1",
        "TIRITH_ENABLED": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        # Whatever still tries the internet gets the scripted provider, which refuses it.
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1,localhost",
    }


def _offline_config(provider: Provider) -> dict[str, dict[str, Any]]:
    route = {"provider": "custom", "base_url": f"{provider.url}/v1", "api_key": "scripted-key"}
    return {
        "model": {"default": "scripted", "context_length": provider.window, **route},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "models_dev": {"url": f"{provider.url}/models-dev"},
        "updates": {"check": False},
        "curator": {"enabled": False},
        "nous": {"guest": False},
        "approvals": {"destructive_slash_confirm": False},
        "auxiliary": {"title_generation": {"enabled": False}},
    }


def _seed_caches(hermes: Path) -> None:
    """Hermes has no offline switch, but fetches nothing for which it has a fresh cache."""
    caches = {
        "models_dev_cache.json": {"none": {"models": {}}},
        "cache/openrouter_model_metadata.json": {"none": {"context_length": 64_000}},
        "cache/plugin-catalog.json": {"entries": []},
        ".update_check": {"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"},
    }
    for name, content in caches.items():
        (hermes / name).write_text(json.dumps(content))
