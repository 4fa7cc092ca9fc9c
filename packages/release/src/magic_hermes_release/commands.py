"""What each command does with its arguments and environment."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from packaging.version import Version

from . import upstream
from .adopt import Adoption
from .check import require_agreement
from .deploy import SMOKE_VARIABLE, find_deployment
from .errors import ReleaseError
from .pin import read_pin
from .publish import Publication
from .steps import Steps, say
from .versions import parse_version
from .workspace import Workspace

TAG_VARIABLE = "MAGIC_HERMES_UPSTREAM_TAG"
JUMP_VARIABLE = "MAGIC_HERMES_ALLOW_SERIES_JUMP"
_SWITCH = {"": False, "0": False, "false": False, "1": True, "true": True}


def check(root: Path, _: Namespace) -> None:
    require_agreement(root)
    workspace = Workspace(root)
    count, pinned = len(workspace.packages), read_pin(root).version
    say(f"{count} packages agree on {workspace.version}, with Magic Context {pinned}.")


def publish(root: Path, options: Namespace) -> None:
    deployment = find_deployment(smoke=_switch(SMOKE_VARIABLE)) if options.deploy else None
    Publication(root, options.version, Steps(options.dry_run)).publish(deployment)


def next_upstream(root: Path, _: Namespace) -> None:
    if version := upstream.next_upstream(root):
        say(f"v{version}")
    else:
        print(f"No stable release is newer than {read_pin(root).version}.", file=sys.stderr)


def sync_upstream(root: Path, options: Namespace) -> None:
    pin = read_pin(root)
    version = options.version or upstream.next_upstream(root) or pin.version
    upstream.require_allowed(pin, version, options.allow_series_jump)
    upstream.sync_upstream(root, version, options.wait, Steps(options.dry_run))


def route_upstream(root: Path, _: Namespace) -> None:
    # An event's payload comes in variables, so that no shell ever expands it.
    tag = os.environ.get(TAG_VARIABLE, "").strip()
    requested = typed_version(tag, TAG_VARIABLE) if tag else None
    route = upstream.choose_route(root, requested, _switch(JUMP_VARIABLE))
    say(f"route={route.name}\ntag=v{route.version}")


def adopt_upstream(root: Path, options: Namespace) -> None:
    Adoption(root, options.version, options.wait, Steps(options.dry_run)).propose()


def typed_version(text: str, where: str) -> Version:
    """Read a version as people type it, with or without the tag's `v`."""
    return parse_version(text.removeprefix("v"), where)


def _switch(variable: str) -> bool:
    value = os.environ.get(variable, "")
    if value.lower() not in _SWITCH:
        raise ReleaseError(f"{variable} must be 1, true, 0 or false, not {value!r}")
    return _SWITCH[value.lower()]
