import argparse
import re
import subprocess
import sys
from pathlib import Path

import pytest

import magic_hermes
from magic_hermes.cli import build_parser
from magic_hermes.commands.table import IN_CHAT
from magic_hermes.profile.settings import Settings
from magic_hermes.runtime import runtime_available, runtime_unavailable_reason

ROOT = Path(__file__).parents[3]
MANUAL = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def commands(parser, path=()):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield " ".join([*path, name]), command
                yield from commands(command, (*path, name))


@pytest.mark.parametrize(
    ("name", "parser"),
    list(commands(build_parser())),
    ids=lambda v: v if isinstance(v, str) else "",
)
def test_every_command_and_option_is_documented(name, parser):
    assert re.search(rf"(`|magic-hermes(-store)?[ -]){name}\b", MANUAL)
    options = {option for action in parser._actions for option in action.option_strings}
    assert [o for o in options - {"-h", "--help"} if not re.search(rf"{o}\b", MANUAL)] == []


def test_every_slash_command_and_setting_is_documented():
    names = [*(f"/{name}" for name in IN_CHAT), *vars(Settings()).keys() - {"problems"}]
    assert [name for name in names if f"`{name}" not in MANUAL] == []


def test_links_in_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("packages/*/README.md")]
    links = [(p, t) for p in pages for t in re.findall(r"\]\((?!https?:|#)([^)#]+)", p.read_text())]
    assert links
    assert [
        (page.name, target) for page, target in links if not (page.parent / target).exists()
    ] == []


def test_the_version_is_shown():
    expected = f"magic-hermes {magic_hermes.__version__}\n"
    assert run("-m", "magic_hermes.cli", "--version") == (0, expected, "")
    assert re.fullmatch(r"\d+\.\d+\.\d+", magic_hermes.__version__)


def test_the_package_offers_the_engine_and_the_provider():
    assert magic_hermes.MagicContextEngine().name == "magic-context"
    assert magic_hermes.MagicContextMemoryProvider().name == "magic_context"
    assert magic_hermes.MagicContextMemoryProvider().get_tool_schemas() == []


def test_provenance_answers_the_same_however_it_is_started():
    routes = [
        ["magic_hermes_provenance"],
        ["magic_hermes.provenance"],
        ["magic_hermes.cli", "provenance"],
    ]
    for arguments in (
        ["--json", "--expect", "git@example.invalid:a/b.git"],
        ["https://u:secret@h/x"],
    ):
        [(code, out, err)] = {run("-m", *route, *arguments) for route in routes}
        assert code != 0
        assert "secret" not in out + err


def test_the_verdict_on_magic_context_names_what_is_missing(monkeypatch, tmp_path, home):
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(tmp_path / "nowhere"))
    assert not runtime_available()
    assert "nowhere" in runtime_unavailable_reason()
    assert list(home.iterdir()) == []


def test_newer_hosts_would_not_take_the_entry_point_for_a_memory_plugin():
    source = Path(magic_hermes.__file__).with_name("plugin.py").read_text()
    assert not re.search("MemoryProvider|register_memory_provider", source)
