"""Every shared command and option means the same in the shell and in a chat."""

import shlex

import pytest

from magic_hermes.cli import build_parser
from magic_hermes.commands.chat_line import parse_line
from magic_hermes.commands.command import Text, UsageError
from magic_hermes.commands.table import ENTRIES, IN_CHAT, IN_SHELL
from testbed.chat import Chat
from testbed.turns import project

from ..support import run, run_json, slash

SHARED = [entry for entry in ENTRIES if entry.shell and entry.chat]
VALUES = {"NAME": "ARCHITECTURE", "DATE": "2026-03-14"}
OPTIONS = [
    pytest.param(entry, option, id=f"{entry.shell} {option.name}")
    for entry in SHARED
    for option in entry.load().options
    if not isinstance(option, Text)
]


def parsed(name, line):
    return parse_line(name, IN_CHAT[name].load(), line)


@pytest.mark.parametrize(("entry", "option"), OPTIONS)
def test_an_option_is_read_alike_in_the_shell_and_in_a_chat(entry, option):
    command = entry.load()
    text = ["12"] * any(isinstance(each, Text) and not each.only for each in command.options)
    value = [VALUES.get(option.metavar, "7")] * bool(option.metavar)
    if option.only == "shell":
        with pytest.raises(UsageError, match=f"no option {option.name}"):
            parsed(entry.chat, " ".join([option.name, *value, *text]))
        return
    in_shell = build_parser([entry.shell]).parse_args([entry.shell, option.name, *value, *text])
    assert getattr(in_shell, option.dest) != option.unset
    for dashes in ("--", "—", "–", "−−", "-"):
        typed = [dashes + option.name[2:], *value]
        for line in (" ".join([*typed, *text]), " ".join([*text, "=".join(typed)])):
            assert vars(parsed(entry.chat, line)).items() <= vars(in_shell).items(), line
    if option.metavar and option.implied is None:
        with pytest.raises(UsageError, match="expected one argument"):
            parsed(entry.chat, " ".join([*text, option.name]))


@pytest.mark.parametrize("entry", SHARED, ids=lambda entry: entry.shell)
def test_an_unknown_option_is_reported_and_help_is_given(entry):
    with pytest.raises(UsageError, match=f"no option --bogus.*; use /{entry.chat}"):
        parsed(entry.chat, "—bogus 12")
    assert slash(Chat(), f"/{entry.chat} --help").startswith(f"usage: /{entry.chat}")


@pytest.mark.parametrize(
    "line",
    [
        "--dry-run",
        "—dry-run",
        "-dry-run",
        "--DRY–RUN",
        "--all --dry-run",
        "--dry-run --",
        "",
        "hunter22 --dryrun",
        "rsync --delete --dry-run",
        "hunter22 --all of it",
        "x --all=no",
    ],
)
def test_a_mistyped_erase_is_refused(line):
    with pytest.raises(UsageError):
        parsed("ctx-erase", line)


@pytest.mark.parametrize(
    ("line", "text", "dry_run"),
    [
        ("the  door\ncode --dry-run", "the  door\ncode", True),
        ("“rsync --delete --dry-run”", "rsync --delete --dry-run", False),
        ("--dry-run -- --all", "--all", True),
        ("-----BEGIN KEY----- rm -rf", "-----BEGIN KEY----- rm -rf", False),
        ("Ann's and Bob's", "Ann's and Bob's", False),
    ],
)
def test_free_text_is_kept_as_typed(line, text, dry_run):
    options = parsed("ctx-erase", line)
    assert (options.what, options.dry_run) == (text, dry_run)


def test_a_memory_may_mention_options():
    for text in ("Deploy with rsync --delete", "Use --me for facts — and only — about you"):
        for line, is_personal in ((text, False), (f"{text} —me", True)):
            options = parsed("remember", line)
            assert (options.text, options.me) == (text, is_personal)
    with pytest.raises(UsageError, match="no option --mee"):
        parsed("remember", "I like tea --mee")


@pytest.mark.usefixtures(project.__name__)
def test_both_give_the_same_answer():
    chat = Chat()
    chat.say("Port the billing daemon to Rust.", "The daemon is ported.")
    slash(chat, "/remember Invoices are in cents. --category architecture")
    assert [memory["category"] for memory in run_json("memories")] == ["ARCHITECTURE"]
    for line in (
        "memories --all",
        "memories --history 1",
        "recap --since '2 days ago'",
        "search invoices --limit 1",
        "review",
        "show --limit 1",
    ):
        name, _, rest = line.partition(" ")
        in_chat = slash(chat, f"/{IN_SHELL[name].chat} {rest}")
        assert in_chat.replace("/ctx-", "magic-hermes ") == run(*shlex.split(line)).out.rstrip()
