import os
import sys

import pytest

from magic_hermes.doctor import provenance
from magic_hermes.install import installer, loaders

from .world import Registry, World, write

_answers = []


@pytest.fixture
def registry(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("registry")
    with Registry(folder).serving() as registry:
        for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("npm_config_registry", registry.url)
        monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
        monkeypatch.setenv("npm_config_cache", str(folder / "cache"))
        yield registry


@pytest.fixture
def world(home, registry, capsys, monkeypatch, tmp_path):
    """With a Node that is too old, until a test asks for `with_node`."""
    old_node = write(tmp_path / "old/node", "#!/bin/sh\necho v22.1.0\n", 0o755)
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(old_node))
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delitem(sys.modules, "hermes_cli.main", raising=False)
    monkeypatch.setattr(provenance, "CANONICAL_CHECKOUT", tmp_path / "canonical")
    monkeypatch.chdir(tmp_path)
    return World(home, capsys)


@pytest.fixture
def with_node(world, node_path, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(node_path))


@pytest.fixture
def quick_hermes(monkeypatch):
    """For tests that are not about loading: the real Hermes is asked once, and its answer kept."""

    def ask(*arguments, **options):
        if not _answers:
            _answers.append(loaders.ask_hermes(*arguments, **options))
        return _answers[0]

    monkeypatch.setattr(installer, "ask_hermes", ask)
