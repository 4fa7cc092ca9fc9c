"""What a command is: its options, the function that runs it, and its result."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from magic_hermes_governor.errors import JournalChanged, JournalLocked
from magic_hermes_governor.text import storable

from .caller import Caller

Options = argparse.Namespace
Surface = Literal["shell", "chat"]

_LARGEST_COUNT = 10**9


class CommandError(Exception):
    """Ends a command with this message, and in the shell with exit code 1."""


class UsageError(CommandError):
    """The command was typed wrongly. In the shell, the exit code is 2."""


class Result(NamedTuple):
    data: object
    """What `--json` prints."""
    lines: Iterable[str]
    """What a person reads. A generator does its work only if they are shown."""
    error: str = ""
    """Why the command failed, although it has something to show."""
    exit_code: int = 0


@dataclass(frozen=True)
class Option:
    """A flag such as `--all`, or with a `metavar` an option that takes a value."""

    name: str
    help: str
    metavar: str = ""
    read: Callable[[str], Any] = storable
    """Turns the typed value into what the command gets, or raises `ArgumentTypeError`."""
    default: Any = None
    implied: Any = None
    """The value that the option has when it is given alone. None if it needs one."""
    alias: str = ""
    required: bool = False
    repeats: bool = False
    is_phrase: bool = False
    """Whether, in a chat, its value runs to the next option and so needs no quotes."""
    exclusive: bool = False
    """Whether it rules out the command's other exclusive options."""
    only: Surface | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.alias) if self.alias else (self.name,)

    @property
    def dest(self) -> str:
        return self.name.lstrip("-").replace("-", "_")

    @property
    def unset(self) -> Any:
        """Return the value that the command gets if the option is not given."""
        return [] if self.repeats else self.default if self.metavar else False

    def add_to(self, parser: argparse._ActionsContainer) -> None:
        settings: dict[str, Any] = {"action": "store_true"}
        if self.metavar:
            settings = {"metavar": self.metavar, "type": self.read, "required": self.required}
            settings["action"] = "append" if self.repeats else "store"
        if self.implied is not None:
            settings |= {"nargs": "?", "const": self.implied}
        parser.add_argument(*self.names, help=self.help, default=self.unset, **settings)


@dataclass(frozen=True)
class Text(Option):
    """What is typed without an option's name. In a chat, it is all the line's free text."""

    has_words: bool = False
    """Whether the shell joins several arguments into it."""
    is_prose: bool = False
    """Whether, in a chat, it may mention other programs' options without quotes."""

    def add_to(self, parser: argparse._ActionsContainer) -> None:
        settings: dict[str, Any] = {"nargs": None if self.required else "?"}
        if self.has_words:
            settings = {"nargs": "+" if self.required else "*", "action": _JoinWords}
        parser.add_argument(
            self.name,
            help=self.help,
            metavar=self.metavar,
            type=self.read,
            default=self.default,
            **settings,
        )


class _JoinWords(argparse.Action):
    def __call__(self, _: Any, options: Options, words: Any, __: Any = None) -> None:
        typed = " ".join(words) if isinstance(words, list) and words else self.default
        setattr(options, self.dest, typed)


@dataclass(frozen=True)
class CommandSpec:
    run: Callable[[Caller, Options], Result]
    options: Sequence[Option] = ()
    epilog: str | None = None
    is_paged: bool = False
    """Whether a terminal shows a long result through a pager."""
    tries: int = 1
    """How often it may be run if an erasure is in its way. Only for what is harmless to repeat."""

    def options_in(self, surface: Surface) -> list[Option]:
        return [option for option in self.options if option.only in (None, surface)]

    def configure(self, parser: argparse.ArgumentParser, surface: Surface) -> None:
        """Add the options that this surface offers. The others keep their defaults."""
        offered, parser.epilog = self.options_in(surface), self.epilog
        parser.set_defaults(**{each.dest: each.unset for each in self.options})
        has_group = any(option.exclusive for option in offered)
        group = parser.add_mutually_exclusive_group() if has_group else parser
        for option in offered:
            option.add_to(group if option.exclusive else parser)

    def execute(self, caller: Caller, options: Options) -> Result:
        caller.has_agreed = getattr(options, YES.dest, False)
        result = self._run_patiently(caller, options)
        caller.finish()
        return result

    def _run_patiently(self, caller: Caller, options: Options) -> Result:
        for _ in range(self.tries - 1):
            try:
                return self.run(caller, options)
            except (JournalLocked, JournalChanged):
                caller.forget_journal()
        return self.run(caller, options)

    def call(self, caller: Caller, **given: Any) -> Result:
        """Run it for a program, which has values and not a line to parse."""
        unset = {option.dest: option.unset for option in self.options}
        return self.execute(caller, Options(**unset | given))


class Actions(NamedTuple):
    """A shell command whose first argument chooses among several, each with a summary."""

    commands: Mapping[str, tuple[CommandSpec, str]]


def read_count(typed: str) -> int:
    if not typed.strip().isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a whole number from 1 up")
    return min(int(typed), _LARGEST_COUNT)


def one_of(choices: Sequence[str]) -> Callable[[str], str]:
    """Return a reader that takes any of these names, in any case and with - for _."""

    def read(typed: str) -> str:
        for choice in choices:
            if choice.lower() == typed.lower().replace("-", "_"):
                return choice
        raise argparse.ArgumentTypeError(f"{typed!r} is not one of {', '.join(choices)}")

    return read


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _read_gateway_user(typed: str) -> str:
    platform, _, user = typed.strip().partition(":")
    if typed and not (platform and user and typed.isprintable()):
        raise argparse.ArgumentTypeError("use PLATFORM:ID, as `magic-hermes sessions` shows it")
    return f"{platform.lower()}:{user.strip()}" if typed else ""


USER = Option(
    "--user",
    "act as this gateway user, such as telegram:12345",
    "PLATFORM:ID",
    _read_gateway_user,
    default="",
    only="shell",
)
"""The shell builds the caller from this option, so a command has only to list it."""
REQUIRED_USER = replace(USER, required=True)
YES = Option("--yes", "do not ask first", alias="-y")
