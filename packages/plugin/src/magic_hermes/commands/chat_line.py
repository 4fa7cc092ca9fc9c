"""Read the options and the free text of a slash command.

Options come before or after the text. Text in quotes, or after a bare `--`, is never an option.
The line is turned into the arguments that a shell would pass, so both are checked alike.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple, NoReturn

from .command import CommandSpec, Option, Options, Text, UsageError

# Phones and chat programs turn hyphens into dashes, and straight quotes into curly ones.
_DASH = r"[-\u2010-\u2015\u2212\ufe58\ufe63\uff0d]"
_QUOTED = r"""(?:"[^"]*"|'[^']*'|[“„][^“”]*[“”]|[‘‚][^‘’]*[‘’]|«[^»]*»)"""
_OPTION = rf"(?P<dashes>{_DASH}{{1,2}})(?P<name>[A-Za-z](?:\w|{_DASH})*)(?:=|(?!\S))"
_TOKEN = re.compile(rf"{_OPTION}|{_QUOTED}(?!\S)|\S+")
_END_OF_OPTIONS = re.compile(r"--|[\u2013\u2014]")


class HelpWanted(Exception):
    """The line asks for `--help`. The message is the command's help."""


class _Token(NamedTuple):
    start: int
    end: int
    option: str
    """The option that it looks like, spelled as in the shell. Empty for a word."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        usage = " ".join(self.format_usage().split()[1:])
        raise UsageError(f"{message}; use {usage}")


def parse_line(name: str, command: CommandSpec, line: str) -> Options:
    """Return the options of `/name line`. Raises `UsageError` if it is mistyped."""
    parser = _Parser(f"/{name}", add_help=False, allow_abbrev=False)
    command.configure(parser, "chat")
    try:
        return parser.parse_args(_Splitter(line, command.options_in("chat")).arguments())
    except HelpWanted:
        raise HelpWanted(parser.format_help().strip()) from None
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))


class _Splitter:
    def __init__(self, line: str, options: Sequence[Option]) -> None:
        self._line = line
        self._text = next((each for each in options if isinstance(each, Text)), None)
        self._known = {n: each for each in options if each is not self._text for n in each.names}
        self._tokens = [
            _Token(*found.span(), self._option_in(found)) for found in _TOKEN.finditer(line)
        ]

    def arguments(self) -> list[str]:
        """Split the line into leading options, the text, and trailing options."""
        tokens = self._tokens
        if tokens and tokens[0].option == "--help":
            raise HelpWanted
        leading, start = self._options_from(0, follows_text=self._text is None)
        if start == len(tokens):
            return leading
        if self._text is None:
            raise argparse.ArgumentTypeError("it takes no text but an option's value")
        if _END_OF_OPTIONS.fullmatch(self._between(start, start + 1)):
            text = self._line[tokens[start].end :].strip()
            return [*leading, "--", text] if text else leading
        end = self._end_of_text(start)
        trailing, rest = self._options_from(end, follows_text=True)
        if rest < len(tokens):
            raise argparse.ArgumentTypeError(
                f"{tokens[end].option} stands inside the text; put the text in quotes to keep it"
            )
        return [*leading, *trailing, "--", _unquoted(self._between(start, end))]

    def _option_in(self, token: re.Match[str]) -> str:
        """Return the option that a token spells. An unknown one with one hyphen is text: `-rf`."""
        if not token["name"]:
            return ""
        name = "--" + re.sub(_DASH, "-", token["name"]).lower()
        if token["dashes"] == "-" and name[1:] in self._known:
            return name[1:]
        return name if token["dashes"] != "-" or name in self._known else ""

    def _end_of_text(self, start: int) -> int:
        """Return where the trailing options begin.

        In prose, other programs' options are text, and so is one of ours that words follow.
        """
        tokens, is_prose = self._tokens, self._text is not None and self._text.is_prose
        end, has_words_after = len(tokens), False
        for index in reversed(range(start, len(tokens))):
            name = tokens[index].option
            if name and (not is_prose or self._closes_prose(name, has_words_after)):
                end, has_words_after = index, False
            elif name:
                break
            else:
                has_words_after = True
        return end

    def _closes_prose(self, name: str, has_words_after: bool) -> bool:
        """Tell whether this option ends the text. A near miss does, so that a typo is reported."""
        close = get_close_matches(name, self._known, 1, cutoff=0.85)
        return bool(close and (self._known[close[0]].metavar or not has_words_after))

    def _options_from(self, index: int, *, follows_text: bool) -> tuple[list[str], int]:
        """Read options up to the first word that is no option's value, and return its index."""
        arguments, tokens = [], self._tokens
        while index < len(tokens) and (name := tokens[index].option):
            if (option := self._known.get(name)) is None:
                advice = " (if it is part of the text, put the text in quotes)" * bool(self._text)
                raise argparse.ArgumentTypeError(f"there is no option {name}{advice}")
            index = end = index + 1
            is_greedy = option.is_phrase or follows_text
            takes_value = option.metavar or self._line[tokens[index - 1].end - 1] == "="
            while takes_value and end < len(tokens) and not tokens[end].option:
                end, takes_value = end + 1, is_greedy
            value = _unquoted(self._between(index, end)) if end > index else None
            arguments.append(name if value is None else f"{name}={value}")
            index = end
        return arguments, index

    def _between(self, start: int, end: int) -> str:
        return self._line[self._tokens[start].start : self._tokens[end - 1].end]


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text
