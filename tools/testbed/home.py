"""A throwaway Hermes home that reaches nothing but the scripted provider."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from magic_hermes.doctor import offline
from magic_hermes.profile.home import journal_path

from .provider import Provider

# Read at import, before the tests' fixtures clear the environment.
HERMES_PYTHON = os.environ.get("MAGIC_HERMES_TEST_PYTHON") or sys.executable


class Home:
    def __init__(self, root: Path, provider: Provider, python: str = HERMES_PYTHON) -> None:
        self.root, self.provider, self.python = root, provider, python
        self.hermes = root / offline.HOME_NAME
        self.project = root / "project"
        self.journal = journal_path(self.hermes)
        self.store = root / ".local" / "share" / "cortexkit" / "magic-context" / "context.db"
        self.environment = offline.environment(root, provider.url)
        self.expected_failure: str | None = None
        offline.lay_out(root)
        self.configure(offline.config(provider.url, provider.window))

    @property
    def private_store(self) -> dict[str, str]:
        """Without this variable, any Pi on the machine would block the store's creation."""
        return {"MAGIC_CONTEXT_TEST_DATA_DIR": str(self.store.parents[2])}

    def config(self) -> Any:
        path = self.hermes / "config.yaml"
        return YAML().load(path) if path.exists() else {}

    def configure(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        config = self.config()
        for section, values in changes.items():
            config.setdefault(section, {}).update(values)
        YAML().dump(config, self.hermes / "config.yaml")

    def install(self, *arguments: str) -> None:
        done = self.magic_hermes("install", *arguments)
        if done.returncode:
            raise RuntimeError(f"magic-hermes install failed:\n{done.stdout}{done.stderr}")

    def adopt(self, hermes_home: Path) -> None:
        """Take another home's plugins and the settings that select them: no key, no history."""
        config = YAML().load(hermes_home / "config.yaml")
        sections = ("plugins", "context", "magic_hermes")
        self.configure({name: config[name] for name in sections if config.get(name)})
        if provider := (config.get("memory") or {}).get("provider"):
            self.configure({"memory": {"provider": provider}})
        if (hermes_home / "plugins").is_dir():
            shutil.copytree(hermes_home / "plugins", self.hermes / "plugins")

    def use_magic_context(self, package_root: Path, node: Path) -> None:
        if not (self.hermes / "plugins").exists():
            self.install("--backend", "embedded")  # quick: it starts no sidecar
        self.configure({"magic_hermes": {"backend": "magic-context"}})
        self.environment |= {
            "MAGIC_CONTEXT_PACKAGE_ROOT": str(package_root),
            "MAGIC_HERMES_NODE": str(node),
            **self.private_store,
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
            # Hermes marks a request for caching only when the model is a Claude, and sends
            # thinking back only to an address with this name in it.
            route = {"base_url": f"{url}/anthropic.com/anthropic", "default": "claude-scripted"}
            self.configure({"model": {"api_mode": api_mode, **route}})
        elif api_mode == "codex_responses":
            # Hermes takes this mode only from a named provider.
            named = {"base_url": f"{url}/v1", "api_key": "scripted-key", "api_mode": api_mode}
            self.configure({"providers": {"relay": named}, "model": {"provider": "custom:relay"}})

    def magic_hermes(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run("-m", "magic_hermes.cli", *arguments)

    def run_hermes(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run("-c", offline.HERMES_MAIN, *arguments)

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

    def log(self) -> str:
        path = self.hermes / "logs" / "agent.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def failures(self) -> list[str]:
        """What the plugin logged as having failed open, unless the test expects it."""
        lines = self.log().splitlines()
        failed = [line for line in lines if "magic-hermes: " in line and " failed: " in line]
        expected = self.expected_failure
        return [line for line in failed if not (expected and expected in line)]
