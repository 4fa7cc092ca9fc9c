"""The install record: which copy of upstream and which Node this machine was set up with."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import Unavailable
from ._files import read_object, write_object
from ._paths import data_root

FORMAT = 1


class InstallRecord(NamedTuple):
    """Names the bound copy and Node. `extra` holds every other field of the file."""

    package_root: Path | None = None
    node: Path | None = None
    extra: Mapping[str, Any] = {}


def install_record_path() -> Path:
    return data_root() / "install.json"


def read_install_record() -> InstallRecord:
    """Return the record, which is empty if absent. A damaged one raises `Unavailable`."""
    path = install_record_path()
    try:
        fields = read_object(path)
        if (found := fields.pop("format", FORMAT)) != FORMAT:
            raise ValueError(f"it has format {found!r}, and this release reads format {FORMAT}")
        return InstallRecord(_pop_path(fields, "package_root"), _pop_path(fields, "node"), fields)
    except FileNotFoundError:
        return InstallRecord()
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"The install record {path} cannot be read: {error}.",
            "Delete it and run `magic-hermes install`.",
        ) from error


def write_install_record(record: InstallRecord) -> None:
    paths = {"package_root": record.package_root, "node": record.node}
    known = {name: str(path.absolute()) if path else None for name, path in paths.items()}
    write_object(install_record_path(), {**record.extra, "format": FORMAT, **known})


def _pop_path(fields: dict[str, Any], name: str) -> Path | None:
    value = fields.pop(name, None)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"{name} is not a path")
    return Path(value) if value else None
