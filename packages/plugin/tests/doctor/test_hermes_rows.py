import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import hermes_cli
import pytest

from magic_hermes.doctor.config import check_config
from magic_hermes.doctor.environment import find_hermes_python
from magic_hermes.doctor.hermes import check_hermes, wheels_row
from magic_hermes.doctor.prove import check_proof
from magic_hermes.doctor.state import check_journal, check_state_files
from magic_hermes_governor.journal.database import Journal, set_aside

from ..install.world import write
from .examine import examine, statuses

WIRED = """\
context: {engine: magic-context}
memory: {provider: magic_context}
plugins: {enabled: [magic-hermes]}
"""


@pytest.mark.parametrize(
    ("addition", "id", "start", "words"),
    [
        ("context: {engine: lcm}", "wiring", "FAIL", "context.engine is lcm"),
        ("plugins: {disabled: [magic-hermes]}", "wiring", "FAIL", "plugins.disabled has"),
        ("a: [", "wiring", "FAIL", "line 4"),
        ("memory: {provider: honcho}", "memory", "INFO", "honcho"),
        ("memory:", "memory", "WARN", "is not magic_context"),
        ("magic_hermes: {backnd: auto}", "settings", "WARN", "backnd is not a setting"),
        ("compression: {enabled: false}", "compression", "WARN", "ends the turn"),
        ("compression: {enabled: no}", "compression", "WARN", "ends the turn"),
        ("platform_toolsets: {cli: [file], slack: []}", "tools", "WARN", "hidden on slack."),
        ("agent: {disabled_toolsets: [context_engine]}", "tools", "WARN", "every platform"),
    ],
)
def test_each_fault_in_the_config_is_one_row(world, addition, id, start, words):
    write(world.config, WIRED + addition)
    rows = examine(world, check_config)
    row = rows.pop(f"config.{id}")
    assert (row[:4], words in row) == (start, True), row
    assert set(statuses(rows).values()) <= {"PASS"}


def test_a_missing_shim_is_seen_through_hermes_own_loader(world):
    write(world.config, WIRED)
    rows = statuses(examine(world, check_hermes))
    needs_shim = hermes_cli.__version__.startswith("0.19.")  # later ones read our entry point
    assert rows["hermes.engine"] == "PASS"
    assert rows["hermes.provider"] == ("WARN" if needs_shim else "PASS")


def test_an_engine_that_does_not_load_fails(world, monkeypatch):
    write(world.config, WIRED)
    monkeypatch.setenv("HERMES_SAFE_MODE", "1")
    assert examine(world, check_hermes)["hermes.engine"].startswith("FAIL Hermes did not load")


def test_an_interpreter_without_hermes_fails_the_check_and_the_proof(world, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "v"], check=True)
    for python in (tmp_path / "v/bin/python", tmp_path / "nowhere"):
        rows = examine(world, check_hermes, check_proof, python=python)
        assert statuses(rows) == {"hermes.version": "FAIL", "prove.turn": "FAIL"}


def test_from_elsewhere_hermes_is_found_by_its_launcher_or_its_usual_place(
    world, tmp_path, monkeypatch
):
    monkeypatch.setattr("magic_hermes.doctor.environment.find_spec", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for scripts in (world.hermes / "hermes-agent/venv/bin", tmp_path / "my venv/bin"):
        write(scripts / "hermes", "")
        assert write(scripts / "python", "").exists()
    assert find_hermes_python(world.hermes).endswith("hermes-agent/venv/bin/python")
    write(tmp_path / "bin/hermes", f'#!/usr/bin/env bash\nexec "{scripts}/hermes" "$@"\n', 0o755)
    assert find_hermes_python(world.hermes) == str(scripts / "python")


def test_a_sibling_off_its_pin_fails():
    wheels = {
        "magic-hermes": {"version": "1.0", "pins": {"magic-hermes-store": "1.0", "gone": "1.0"}},
        "magic-hermes-store": {"version": "0.9", "pins": {}},
    }
    row = wheels_row("wheels", wheels, "python")
    assert row.status == "FAIL"
    assert "magic-hermes-store 1.0, which is 0.9; magic-hermes needs gone 1.0" in row.message


def test_the_journals_health(world):
    path = world.hermes / "magic-hermes/journal.db"
    assert statuses(examine(world, check_journal)) == {"journal": "INFO"}
    with closing(Journal.open(path)):
        assert " kB" in examine(world, check_journal)["journal"]
    with closing(sqlite3.connect(path)) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert examine(world, check_journal)["journal"].startswith(f"FAIL {path} has format 99")
    path.write_bytes(b"not a database" * 100)
    assert examine(world, check_journal)["journal"].startswith(f"FAIL {path} is damaged")
    set_aside(path)
    assert statuses(examine(world, check_journal)) == {"journal": "INFO", "journal.damaged": "WARN"}


def test_state_files_are_listed_without_being_opened(world):
    write(world.hermes / "memories/USER.md", "private")
    os.mkfifo(world.hermes / "state.db")  # Opening it would block.
    rows = examine(world, check_state_files, seconds=30)
    assert list(rows) == ["state:state.db", "state:memories/USER.md"]
    assert rows["state:memories/USER.md"].startswith(
        f"INFO {world.hermes}/memories/USER.md, 7 B, 20"
    )
