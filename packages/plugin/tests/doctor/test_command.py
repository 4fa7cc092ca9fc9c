"""What a monitor relies on: the format, the exit code, the time limit, and no writes."""

import re
import threading
from pathlib import Path

import pytest

from magic_hermes.cli import build_parser, doctor
from magic_hermes.doctor.checks import CheckResult
from magic_hermes_governor.journal.database import Journal

from ..install.world import make_copy, write


@pytest.mark.usefixtures("with_node", "quick_hermes")
def test_a_healthy_machine_passes_and_is_not_written_to(world):
    world.run("install", "--package-root", make_copy(world.pi_copy), code=0)
    Journal.open(world.hermes / "magic-hermes/journal.db").close()
    before = world.snapshot()

    *rows, summary = world.run("doctor", code=0).text.splitlines()
    document = world.run("doctor", "--json", "--full-integrity", code=0).json

    assert world.snapshot() == before
    passes = sum(row.startswith("PASS ") for row in rows)
    assert summary == f"Summary: PASS {passes} / WARN 0 / FAIL 0"
    assert "PASS sidecar.handshake: The sidecar started and opened the shared store" in rows
    assert list(document) == ["checks", "summary"]
    assert document["summary"] == {"pass": passes, "warn": 0, "fail": 0}
    integrity = {"id": "store.integrity", "status": "PASS", "message": "integrity_check is ok"}
    assert integrity in document["checks"]
    docs = (Path(__file__).parents[4] / "docs/reference/doctor.md").read_text()
    ids = {check["id"].partition(":")[0] for check in document["checks"]}
    assert [id for id in ids if f"`{id}" not in docs] == []


@pytest.mark.usefixtures("with_node", "quick_hermes")
@pytest.mark.parametrize("backend", ["magic-context", "embedded"])
def test_straight_after_install_no_warning_says_to_install(world, backend):
    older = make_copy(world.pi_copy, "0.38.0")
    named = ["--package-root", older] if backend == "magic-context" else []
    world.run("install", "--backend", backend, *named, code=0)
    rows = world.run("doctor", code=0).text.splitlines()
    assert [row for row in rows if "upstream.version: 0.38.0" in row]
    assert [row for row in rows if row.startswith("WARN") and "hermes install" in row] == []


def test_before_install_it_fails_and_gives_each_problem_a_fix(world):
    *rows, summary = world.run("doctor", code=1).text.splitlines()
    assert summary.endswith("FAIL 1")
    assert all(" Fix: " in row for row in rows if row.startswith(("WARN", "FAIL")))
    assert world.contents() == {world.hermes: False}


def test_an_unknown_profile_is_an_answer_too(world):
    document = world.run("doctor", "--json", "--profile", "typo", code=1).json
    assert document["summary"] == {"pass": 0, "warn": 0, "fail": 1}


def test_a_check_that_hangs_or_breaks_is_a_warning_and_the_rest_answer(world, monkeypatch):
    released = threading.Event()

    def hang(_):
        released.wait()
        yield CheckResult("slow", "PASS", "finished")

    checks = {
        "slow": hang,
        "broken": lambda _: 1 / 0,
        "fine": lambda _: [CheckResult("fine", "PASS", "a\nb")],
    }
    monkeypatch.setattr(doctor, "_CHECKS", checks)
    monkeypatch.setattr(doctor, "LIMIT_SECONDS", 1)
    slow, broken, fine, summary = world.run("doctor", code=0).text.splitlines()
    assert slow.startswith("WARN slow: This check ran out of time")
    assert broken.startswith("WARN broken: This could not be checked: ZeroDivisionError")
    assert (fine, summary) == ("PASS fine: a b", "Summary: PASS 1 / WARN 2 / FAIL 0")

    monkeypatch.setattr(doctor, "LIMIT_SECONDS", 0)
    threading.Timer(0.2, released.set).start()
    assert "PASS slow" in world.run("doctor", "--full-integrity", code=0).text


def test_a_hermes_that_hangs_is_stopped_and_warned_of(world, tmp_path, monkeypatch):
    python = write(tmp_path / "python", "#!/bin/sh\nexec sleep 600\n", 0o755)
    monkeypatch.setattr(doctor, "LIMIT_SECONDS", 1)
    shown = world.run("doctor", "--prove", "--hermes-python", python).text
    assert "WARN hermes: This check ran out of time" in shown
    assert "WARN prove: This check ran out of time" in shown


@pytest.mark.parametrize(
    ("name", "page"), [("install", "install"), ("uninstall", "install"), ("doctor", "doctor")]
)
def test_every_flag_is_documented(name, page, capsys):
    with pytest.raises(SystemExit):
        build_parser([name]).parse_args([name, "--help"])
    flags = set(re.findall(r"\[(--[a-z-]+)", capsys.readouterr().out))
    docs = next(Path(__file__).parents[4].glob(f"docs/*/{page}.md")).read_text()
    assert "--json" in flags
    assert [flag for flag in flags if f"`{flag}" not in docs] == []
