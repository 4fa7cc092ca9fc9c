import argparse
import re
import subprocess
import sys
from pathlib import Path

import pytest

from magic_hermes_store.cli import configure_db, configure_guard, main

MANUAL = Path(__file__).parents[3] / "docs/reference/store.md"


def test_mounted_commands_take_options_before_or_after_their_name(cli, store, capsys):
    moved = store.rename(store.with_name("moved.db"))
    host = argparse.ArgumentParser()
    groups = host.add_subparsers()
    configure_db(groups.add_parser("db"))
    configure_guard(groups.add_parser("guard"))
    for group in ("db", "guard"):
        args = host.parse_args([group, "--db", str(moved), "status", "--json"])
        assert args.run(args) == 0
        assert capsys.readouterr().out == cli(group, "--json", "status", "--db", moved).out


def test_the_flag_outranks_the_variable(cli, store, monkeypatch):
    monkeypatch.setenv("MAGIC_CONTEXT_DB_PATH", "~/gone.db")
    assert cli("db", "status", "--json").json["store"] == str(Path.home() / "gone.db")
    assert cli("db", "status", "--db", store).code == 0


@pytest.mark.parametrize(
    "args", [[], ["db"], ["guard", "apply", "--db", ""], ["db", "migrate", "--wait", "inf"]]
)
def test_misuse_is_a_usage_error(args):
    with pytest.raises(SystemExit, match="2"):
        main(args)


def test_it_runs_without_hermes_or_the_plugin(store):
    command = [sys.executable, "-X", "importtime", "-m", "magic_hermes_store", "db", "status"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "psutil" in imported and not imported & {"magic_hermes", "hermes_cli", "agent"}


@pytest.mark.parametrize(("group", "configure"), [("db", configure_db), ("guard", configure_guard)])
def test_every_command_and_flag_is_documented(group, configure):
    parser = argparse.ArgumentParser()
    configure(parser)
    for name, command in parser._actions[-1].choices.items():
        flags = re.findall(r"--[\w-]+", command.format_usage())
        assert all(f"`{term}" in MANUAL.read_text() for term in [f"{group} {name}", *flags])
