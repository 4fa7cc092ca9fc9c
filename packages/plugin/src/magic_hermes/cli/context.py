"""What every shell command shares: its profile, journal and scope, its output and its errors."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import JournalError, NotFound, ToolError
from magic_hermes_governor.journal import Journal, conversation_of, latest_conversations
from magic_hermes_governor.transfer import without_deleted
from magic_hermes_governor.viewer import Viewer
from magic_hermes_store import StoreError

from ..profile.config_file import read_config
from ..profile.errors import SetupError
from ..profile.home import find_home, journal_path
from ..profile.profile import Profile
from ..profile.settings import Settings
from ..profile.terminal import print_safely


class CommandError(Exception):
    """Ends a command with this one line on standard error, and exit code 1."""


_EXPLAINED = (
    CommandError,
    SetupError,
    JournalError,
    NotFound,
    ToolError,
    StoreError,
    bridge.BridgeError,
)


class Context:
    """Nothing is opened before it is asked for, and only `writable_journal` writes."""

    def __init__(self, home: Path, *, as_json: bool = False) -> None:
        self.home = home
        self.journal_path = journal_path(home)
        self.as_json = as_json
        self.cleanup = ExitStack()

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.home, Settings.from_config(read_config(self.home)), self.warn)

    @property
    def settings(self) -> Settings:
        return self.profile.settings

    @cached_property
    def viewer(self) -> Viewer:
        """That of a conversation started in the current directory."""
        return self.profile.viewer(Path.cwd())

    @cached_property
    def journal(self) -> Journal:
        """For a look. One that is missing reads as empty, and what Hermes deleted is left out."""
        journal = self._closed_at_exit(Journal.read_only(self.journal_path))
        return without_deleted(self.home, journal)

    @cached_property
    def writable_journal(self) -> Journal:
        return self._closed_at_exit(Journal.open(self.journal_path))

    def conversation(self, session: str | None = None) -> str:
        """The conversation that has this session id; without one, the latest."""
        if session is not None:
            if found := session.isprintable() and conversation_of(self.journal, session):
                return found
            raise CommandError(f"there is no session {session!r}; see `magic-hermes sessions`")
        latest = latest_conversations(self.journal, 1)
        if not latest:
            raise CommandError(f"there is no conversation in {self.journal_path} yet")
        return latest[0].id

    def show(self, result: object, lines: Iterable[str]) -> None:
        """The result as JSON if that was asked for, else the lines."""
        if self.as_json:
            print(json.dumps(result, indent=2))
        else:
            for line in lines:
                print_safely(line, sys.stdout)

    def warn(self, text: str) -> None:
        print_safely(f"warning: {text}", sys.stderr)

    def _closed_at_exit(self, journal: Journal) -> Journal:
        self.cleanup.callback(journal.close)
        return journal


Command = Callable[[Context, argparse.Namespace], int | None]


def attach(parser: argparse.ArgumentParser, command: Command) -> None:
    """Give the parser the shared options, and have it run this command."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-p", "--profile", metavar="NAME", help="the Hermes profile to use")
    parser.set_defaults(run=lambda arguments: _run(command, arguments))


def _run(command: Command, arguments: argparse.Namespace) -> int:
    try:
        context = Context(find_home(arguments.profile), as_json=arguments.json)
        with context.cleanup:
            return command(context, arguments) or 0
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except _EXPLAINED as error:
        problem = str(error)
    print_safely(f"error: {' '.join(problem.splitlines())}", sys.stderr)
    return 1
