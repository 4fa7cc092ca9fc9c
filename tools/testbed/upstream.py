"""Pytest fixtures for tests that need Node, or a real copy of Magic Context."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from magic_hermes_bridge import Unavailable, find_copy, shared_pool, user_config_path

from .node_checks import ensure_node
from .pi import Pi, install_pi

# Read at import, before any test has a throwaway home and a cleaned environment.
_AMBIENT = dict(os.environ)


def _restore_ambient(patch: pytest.MonkeyPatch) -> None:
    for name, value in _AMBIENT.items():
        patch.setenv(name, value)


@pytest.fixture(scope="session")
def node_path() -> Path:
    """Node 24 or newer, found or else fetched once for all workers."""
    with pytest.MonkeyPatch.context() as patch:
        _restore_ambient(patch)
        return ensure_node()


@pytest.fixture
def node(node_path: Path, home: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Node's path, also named in MAGIC_HERMES_NODE for the test and its children."""
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(node_path))
    return node_path


@pytest.fixture(scope="session")
def ambient_upstream() -> Path:
    """The root of the copy that discovery finds outside the tests."""
    with pytest.MonkeyPatch.context() as patch:
        _restore_ambient(patch)
        try:
            return find_copy().root
        except Unavailable as error:
            reason = (
                f"Needs Magic Context; name a copy in MAGIC_CONTEXT_PACKAGE_ROOT. {error.reason}"
            )
    if _AMBIENT.get("MAGIC_HERMES_REQUIRE_UPSTREAM") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture
def upstream_root(
    ambient_upstream: Path, node: Path, home: Path, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """A real copy's root, also named in MAGIC_CONTEXT_PACKAGE_ROOT, with Node set up for it."""
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(ambient_upstream))
    monkeypatch.setenv("MAGIC_CONTEXT_LOG_PATH", str(home / "magic-context.log"))
    return ambient_upstream


@pytest.fixture
def isolated_upstream(
    upstream_root: Path, home: Path, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Path]:
    """`upstream_root` for tests that hold conversations; their sidecars end with them.

    Embeddings are off, since the default provider downloads a model. The store is at its usual
    path but marked private, so that a Pi elsewhere on the machine cannot block its creation.
    """
    monkeypatch.setenv("MAGIC_CONTEXT_TEST_DATA_DIR", str(home / ".local" / "share"))
    user_config_path().parent.mkdir(parents=True, exist_ok=True)
    user_config_path().write_text('{"embedding": {"provider": "off"}}', encoding="utf-8")
    yield upstream_root
    shared_pool().close()


@pytest.fixture(scope="session")
def pi_script(ambient_upstream: Path, node_path: Path) -> Path:
    """Installed only where there is a copy of Magic Context to run in it."""
    with pytest.MonkeyPatch.context() as patch:
        _restore_ambient(patch)
        return install_pi(node_path)


@pytest.fixture
def pi(pi_script: Path, node: Path, isolated_upstream: Path) -> Pi:
    """The real Pi, on the same copy of Magic Context and the same store as the test."""
    return Pi(node, pi_script, isolated_upstream)
