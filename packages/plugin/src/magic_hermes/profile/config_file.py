"""Read a profile's config.yaml as Hermes does, without importing Hermes."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .errors import SetupError

_VARIABLE = re.compile(r"\$\{([^}]+)\}")


def read_config(home: Path) -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    path = home / "config.yaml"
    yaml = YAML(typ="safe", pure=True)
    yaml.allow_duplicate_keys = True
    try:
        config = yaml.load(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
    except (YAMLError, ValueError, TypeError) as error:
        # The parser's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise SetupError(f"{path}{where}: not valid YAML") from None
    return dict(_expanded(config)) if isinstance(config, dict) else {}


def _expanded(value: Any) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), value)
    if isinstance(value, dict):
        return {key: _expanded(inner) for key, inner in value.items()}
    return value
