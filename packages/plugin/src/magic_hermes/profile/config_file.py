"""Read a profile's config.yaml as Hermes does, without importing Hermes."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from .errors import SetupError
from .settings import SECTION

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+)\}")
_OUR_SECTION = re.compile(rf"""\ufeff?["']?{SECTION}["']?[ \t]*:""")


def read_config(home: Path) -> dict[str, Any]:
    path = home / "config.yaml"
    return dict(expanded(parse(path, read_text(path)), home))


def read_text(path: Path) -> str:
    """Read a config file. A missing one reads as empty."""
    try:
        return path.read_bytes().decode("utf-8")
    except FileNotFoundError:
        return ""
    except OSError as error:
        reason = f"{path} cannot be read: {error.strerror}."
        raise SetupError(reason, "Check its owner and mode.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = f"{path}, line {line}: the text is not UTF-8, so Hermes cannot read it either."
        raise SetupError(reason, "Save it as UTF-8.") from error


def parse(path: Path, text: str) -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class LastKeyWins(SafeConstructor):
        def check_mapping_key(self, *_: Any, **__: Any) -> bool:
            return True

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = LastKeyWins
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = yaml.load(text.removeprefix("\ufeff"))
    except (YAMLError, ValueError, TypeError) as error:
        raise SetupError(f"{path}{_problem(error, text)}.", "Correct it.") from None
    if data is not None and not isinstance(data, dict):
        raise SetupError(f"{path} holds no settings.", "Write each as `name: value`.")
    require_one_section(path, text)
    return data or {}


def require_one_section(path: Path, text: str) -> None:
    """Refuse a second section of ours. Hermes would silently drop the first, with its settings."""
    lines = [n for n, line in enumerate(text.splitlines(), 1) if _OUR_SECTION.match(line)]
    if len(lines) > 1:
        reason = f"{path} has `{SECTION}:` on line {lines[0]} and again on line {lines[1]}."
        raise SetupError(reason, "Hermes reads only the last; join them into one block.")


def expanded(value: Any, home: Path) -> Any:
    """Fill in `${NAME}`. As in Hermes, `$NAME` and a name that is not set stay as typed."""
    if isinstance(value, str) and "${" in value:
        variables = {**os.environ, **read_dotenv(home)}
        return _VARIABLE.sub(lambda found: variables.get(found[1].strip(), found[0]), value)
    if isinstance(value, Mapping):
        return {key: expanded(inner, home) for key, inner in value.items()}
    return [expanded(inner, home) for inner in value] if isinstance(value, list) else value


def line_at(text: str, index: int) -> int:
    return len(f"{text[:index]}.".splitlines())


def read_dotenv(home: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        text = (home / ".env").read_text("utf-8-sig", "replace")
    except OSError:
        return {}
    return {name: value or "" for name, value in dotenv_values(stream=StringIO(text)).items()}


def _problem(error: Any, text: str) -> str:
    """Describe a syntax error without the parser's own message, which quotes the file."""
    if mark := getattr(error, "problem_mark", None):
        began = error.context_mark.line if error.context_mark else mark.line
        context = f" ({error.context} from line {began + 1})" if began != mark.line else ""
        problem = error.problem.partition(" with value")[0]
        return f", line {mark.line + 1}, column {mark.column + 1}: {problem}{context}"
    if hasattr(error, "position"):
        return f", line {line_at(text, error.position)}: {error.reason}"
    return f": {error}"
