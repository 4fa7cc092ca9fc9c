"""Run a command from the shell: build its caller, and print its result or its error."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import JournalError, NotFound, ToolError
from magic_hermes_governor.files import replace_file
from magic_hermes_governor.hermes_db import without_deleted
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.model import ChatModel, Completer
from magic_hermes_governor.text import printable
from magic_hermes_governor.viewer import Viewer
from magic_hermes_store import StoreError

from ..commands.caller import Caller, NotConfirmed
from ..commands.command import Actions, CommandError, CommandSpec, Options, Result, UsageError
from ..hermes import approval
from ..profile.config_file import read_config
from ..profile.errors import SetupError
from ..profile.home import find_home
from ..profile.profile import Profile
from ..profile.settings import Settings
from ..profile.terminal import print_safely

_EXPLAINED = (
    CommandError,
    NotConfirmed,
    SetupError,
    JournalError,
    NotFound,
    ToolError,
    StoreError,
    bridge.BridgeError,
)


class ShellCaller(Caller):
    """Whoever has this machine's shell, in the current folder. They may act as a gateway user."""

    def __init__(self, home: Path, user: str = "", *, is_local: bool = False) -> None:
        """`is_local` is for another agent, which works here whatever Hermes' terminal backend."""
        super().__init__(home)
        self._user, self._is_local = user, is_local
        self._cleanup = ExitStack()

    def __enter__(self) -> ShellCaller:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.home, Settings.from_config(read_config(self.home)), self.warn)

    @cached_property
    def viewer(self) -> Viewer:
        if self._user or self._is_local:
            viewer = self.profile.viewer(Path.cwd(), self._user)
        else:
            viewer = self.profile.terminal_viewer(Path.cwd())
        if viewer.problem:
            self.warn(viewer.problem)
        return viewer

    @cached_property
    def journal(self) -> Journal:
        """Open the journal without what Hermes deleted. A missing one reads as empty."""
        journal = self._closed_at_exit(Journal.read_only(self.journal_path))
        return without_deleted(self.home, journal)

    @cached_property
    def writable_journal(self) -> Journal:
        return self._closed_at_exit(Journal.open(self.journal_path))

    def warn(self, text: str) -> None:
        print_safely(f"warning: {text}", sys.stderr)

    def connect(self, command: str) -> tuple[Completer, ChatModel]:
        from ..hermes.standalone import load_hermes  # loads Hermes' side of the plugin

        return load_hermes(self.home, self.settings, command)

    def require_person(self) -> None:
        if approval.is_started_by_a_tool():
            raise CommandError(approval.REFUSAL)

    def ask(self, preview: Sequence[str], question: str) -> bool:
        if not (sys.stdin and sys.stdin.isatty()):
            return False
        for line in preview:
            print_safely(line, sys.stderr)
        print_safely(f"{question} This cannot be undone. [y/N] ", sys.stderr, end="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise NotConfirmed("nothing was changed")
        return True

    def read_input(self) -> str:
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise CommandError("standard input is not UTF-8") from error

    def _closed_at_exit(self, journal: Journal) -> Journal:
        self._cleanup.callback(journal.close)
        return journal


def attach(parser: argparse.ArgumentParser, command: CommandSpec | Actions) -> None:
    """Give the parser the command's options and the shared ones, and have it run the command."""
    if isinstance(command, Actions):
        actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
        for name, (action, summary) in command.commands.items():
            attach(actions.add_parser(name, help=summary), action)
        return
    command.configure(parser, "shell")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-p", "--profile", metavar="NAME", help="the Hermes profile to use")
    parser.set_defaults(run=partial(_run, parser, command))


def _run(parser: argparse.ArgumentParser, command: CommandSpec, options: Options) -> int:
    try:
        with ShellCaller(find_home(options.profile), getattr(options, "user", "")) as caller:
            result = command.execute(caller, options)
            _show(result, as_json=options.json, is_paged=command.is_paged)
        if not (problem := result.error):
            return result.exit_code
    except UsageError as error:
        parser.error(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except _EXPLAINED as error:
        problem = str(error)
    print_safely(f"error: {' '.join(problem.splitlines())}", sys.stderr)
    return 1


def _show(result: Result, *, as_json: bool, is_paged: bool) -> None:
    if as_json:
        if result.data is not None:
            print(json.dumps(result.data, indent=2))
    elif is_paged and sys.stdout.isatty():
        _page("\n".join(result.lines))
    else:
        for line in result.lines:
            print_safely(line, sys.stdout)


def _page(text: str) -> None:
    columns, rows = shutil.get_terminal_size()
    if sum(len(line) // columns + 1 for line in text.splitlines()) < rows:
        print_safely(text, sys.stdout)
    else:
        import pydoc  # slow to load

        pydoc.pager(f"{printable(text)}\n")


def write_output(caller: Caller, name: str, chunks: Iterable[bytes]) -> None:
    """Write a file that is private, and whole or not at all. `-` is standard output."""
    if name == "-":
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    path = path.resolve()
    if path in (caller.journal_path.resolve(), (caller.home / "state.db").resolve()):
        raise CommandError(f"{name} holds your history, and will not be overwritten")
    if not path.parent.is_dir():
        raise CommandError(f"there is no folder {path.parent}")
    replace_file(path, chunks)
