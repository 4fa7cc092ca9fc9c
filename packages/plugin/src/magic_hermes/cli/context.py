"""What every shell command shares: its profile, journal and scope, its output and its errors."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TextIO

from magic_hermes_governor.errors import JournalError, NotFound
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.tables import conversation_of
from magic_hermes_governor.memory.scope import Scope, resolve_scope
from magic_hermes_governor.transfer.deletions import without_deleted

from ..profile.config_file import read_config
from ..profile.errors import SetupError
from ..profile.home import find_home
from ..profile.settings import Settings


class CommandError(Exception):
    """Ends a command with this one line on standard error, and exit code 1."""


class Context:
    """Nothing is opened before it is asked for, and only `writable_journal` writes."""

    def __init__(self, home: Path, *, as_json: bool = False) -> None:
        self.home = home
        self.journal_path = home / "magic-hermes" / "journal.db"
        self.as_json = as_json
        self.cleanup = ExitStack()

    @cached_property
    def settings(self) -> Settings:
        settings = Settings.from_config(read_config(self.home))
        for problem in settings.problems:
            self.warn(problem)
        return settings

    @cached_property
    def scope(self) -> Scope:
        """That of a conversation started in the current directory."""
        return resolve_scope(self.home, Path.cwd(), explicit=self.settings.scope)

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
        latest = self.journal.query("SELECT id FROM conversations ORDER BY updated DESC LIMIT 1")
        if not latest:
            raise CommandError(f"there is no conversation in {self.journal_path} yet")
        return str(latest[0][0])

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


def print_safely(text: str, stream: TextIO) -> None:
    """Stored text must not steer the terminal, nor fail on its encoding."""
    text = "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text.replace("\r\n", "\n"))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _is_harmless(character: str) -> bool:
    return character in "\n\t" or " " <= character <= "~" or character >= "\xa0"


def _run(command: Command, arguments: argparse.Namespace) -> int:
    try:
        context = Context(find_home(arguments.profile), as_json=arguments.json)
        with context.cleanup:
            return command(context, arguments) or 0
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except (CommandError, SetupError, JournalError, NotFound) as error:
        problem = str(error)
    print_safely(f"error: {' '.join(problem.splitlines())}", sys.stderr)
    return 1
