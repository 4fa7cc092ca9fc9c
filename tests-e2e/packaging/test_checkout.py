"""What someone meets in a fresh clone."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "project", sorted(ROOT.glob("packages/*/pyproject.toml")), ids=lambda p: p.parts[-2]
)
def test_each_package_has_the_licence_for_hatchling_to_ship(project):
    assert project.with_name("LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


@pytest.fixture
def dev(tmp_path):
    """Run tools/dev in an empty checkout, with a hatch that prints the Python it is told to use."""
    (tmp_path / "tools").mkdir()
    shutil.copy(ROOT / "tools/dev", tmp_path / "tools")
    program(tmp_path / "bin/hatch", 'echo "Hatch, version 1.18.2 $HATCH_PYTHON"')
    old = program(tmp_path / "bin/python3", "echo Python 3.10.13")
    run = "runpy.run_path('tools/dev', run_name='__main__')"
    start = f"import runpy, sys; sys.executable = '{old}'; {run}"
    return lambda: subprocess.run(
        [sys.executable, "-c", start, "test"],
        cwd=tmp_path,
        env={"PATH": str(tmp_path / "bin")},
        capture_output=True,
        text=True,
    )


def program(path, shell):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell}\n")
    path.chmod(0o755)
    return path


def test_without_a_python_for_hermes_it_says_so_and_leaves_nothing(dev, tmp_path):
    assert "Hermes needs Python 3.11 to 3.13" in dev().stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "tools"]


def test_it_takes_a_newer_python_and_gets_over_what_a_failed_run_left(dev, tmp_path):
    program(tmp_path / ".cache/hatch/bin/hatch", "exit 1")
    program(tmp_path / ".venv/bin/python", "echo Python 3.10.13")
    (tmp_path / ".venv/pyvenv.cfg").touch()
    program(tmp_path / "bin/python3.11", "exit 127")  # as pyenv's shim of an inactive version
    newer = program(tmp_path / "bin/python3.12", "echo Python 3.12.1")
    assert dev().stdout.endswith(f" {newer}\n")
    assert not (tmp_path / ".venv").exists()
