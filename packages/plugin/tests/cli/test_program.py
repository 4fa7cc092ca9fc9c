"""What holds for every command: `-p`, and a wheel that lacks what it needs."""

import re
import subprocess
import sys
from importlib import metadata

import pytest

from magic_hermes import provenance
from magic_hermes.cli import doctor, main
from magic_hermes.commands.table import IN_CHAT, IN_SHELL
from magic_hermes.doctor.checks import CheckResult
from magic_hermes.hermes import slash

from ..support import run


@pytest.fixture
def work(home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(home / ".hermes"))
    (home / ".hermes/profiles/work").mkdir(parents=True)
    monkeypatch.chdir(home)
    return home / ".hermes/profiles/work"


@pytest.mark.parametrize("command", ["db status", "guard status", "certify", "provenance"])
def test_a_mounted_command_takes_a_profile_anywhere_and_refuses_a_typo(work, capsys, command):
    words = command.split()
    plain = main(words), capsys.readouterr()
    for place in range(len(words) + 1):
        assert (main([*words[:place], "-p", "work", *words[place:]]), capsys.readouterr()) == plain
    assert main([*words, "--profile=wrok"]) == 1
    assert "Hermes has no profile wrok" in capsys.readouterr().err


def test_a_profile_before_the_command_is_the_one_used(work):
    assert main(["-p", "work", "remember", "Deploys run on Tuesdays."]) == 0
    assert list(work.parents[1].rglob("journal.db")) == [work / "magic-hermes/journal.db"]


@pytest.mark.parametrize(
    ("status", "codes"), [("INFO", [0, 0]), ("WARN", [0, 1]), ("FAIL", [1, 1])]
)
def test_a_strict_doctor_fails_on_a_warning(work, monkeypatch, status, codes):
    monkeypatch.setattr(doctor, "_CHECKS", {"one": lambda _: [CheckResult("one", status, "found")]})
    assert [main(["doctor"]), main(["doctor", "--strict"])] == codes


@pytest.mark.parametrize(
    ("program", "missing"),
    [
        (["magic_hermes.cli", "doctor"], "magic-hermes-bridge, magic-hermes-governor"),
        (["magic_hermes_store", "db", "status"], "magic-hermes-bridge"),
        (["magic_hermes_release", "check"], "packaging"),
    ],
)
def test_a_wheel_without_its_dependencies_names_them_in_one_line(tmp_path, program, missing):
    package = __import__(program[0].partition(".")[0])
    (tmp_path / package.__name__).symlink_to(package.__path__[0])
    (tmp_path / "magic_hermes-0.dist-info").mkdir()
    described = metadata.distribution("magic-hermes").read_text("METADATA")
    (tmp_path / "magic_hermes-0.dist-info/METADATA").write_text(described)
    command = [sys.executable, "-S", "-m", *program]
    done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert missing in done.stderr


def test_help_lists_each_command_once_with_the_everyday_ones_first():
    shown = run("--help").out
    assert re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE) == list(IN_SHELL)
    assert shown.index("Every day:") < shown.index("  search") < shown.index("For operators:")
    assert re.findall(r"^/([\w-]+)", slash.handle("ctx-help"), re.MULTILINE) == list(IN_CHAT)
    assert "did you mean search?" in run("serch", "x").err


def test_the_monitor_can_import_the_pin():
    assert provenance.EXPECTED_ORIGIN == "git@github.com:codeo1io/magic-hermes.git"
