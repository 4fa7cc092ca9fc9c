"""Every test runs in a throwaway home, away from the user's Hermes, store and git config."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

pytest_plugins = ["testbed.upstream"]

# Installers keep the real caches and registry settings, or each test would download everything.
_REAL_HOME = Path.home()
_INSTALLER_SETTINGS = {
    "UV_CACHE_DIR": _REAL_HOME / ".cache" / "uv",
    "PIP_CACHE_DIR": _REAL_HOME / ".cache" / "pip",
}
_AMBIENT_PREFIXES = ("HERMES_", "MAGIC_CONTEXT_", "MAGIC_HERMES_", "GIT_", "XDG_", "TERMINAL_")
_KEPT = {"GIT_SSL_CAINFO", "GIT_EXEC_PATH"}


def pytest_configure(config):
    """Importing Hermes can create its home, and test modules are imported before any fixture."""
    folder = tempfile.TemporaryDirectory(prefix="magic-hermes-collection-")
    config.add_cleanup(folder.cleanup)
    os.environ["HERMES_HOME"] = folder.name


def pytest_terminal_summary(terminalreporter):
    """Give one line for each reason to skip, where pytest would give one for each test."""
    reasons = Counter(each.longrepr[2] for each in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        tests = "1 test was" if count == 1 else f"{count} tests were"
        terminalreporter.write_line(f"{tests} skipped: {reason.removeprefix('Skipped: ')}")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_AMBIENT_PREFIXES) and name not in _KEPT:
            monkeypatch.delenv(name)
    for name, path in _INSTALLER_SETTINGS.items():
        monkeypatch.setenv(name, os.environ.get(name, str(path)))
    monkeypatch.delenv("UV_NO_SOURCES", raising=False)
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA") if os.name == "nt" else ("HOME",):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    return home
