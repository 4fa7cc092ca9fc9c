"""The command line, and slash commands, run in this process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from types import SimpleNamespace
from typing import NamedTuple

from magic_hermes.cli import main
from magic_hermes.cli.shell import ShellCaller
from magic_hermes.hermes.chat_caller import answer_command


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def run(*words):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main(words)
        except SystemExit as exit_:
            code = exit_.code
    return Ran(code, out.getvalue(), err.getvalue())


def run_json(*words):
    ran = run(*words, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def slash(chat, line, speaker=None):
    """Type a slash command in a `Chat`, and return the answer. An error is raised."""
    conversation = chat.conversation
    session = SimpleNamespace(
        conversation=conversation,
        profile=ShellCaller(chat.home).profile,
        viewer=lambda: conversation.viewer,
        speaker=speaker,
    )
    name, _, rest = line.removeprefix("/").partition(" ")
    return answer_command(session, name, rest, lambda _: False)


def files_under(folder):
    """SQLite's own companions come and go with any reader."""
    files = (path for path in folder.rglob("*") if not path.name.endswith(("-wal", "-shm")))
    return {path: path.is_file() and path.read_bytes() for path in files}
