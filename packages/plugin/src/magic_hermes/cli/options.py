"""Options that several commands take."""

from __future__ import annotations

import argparse
from pathlib import Path

from magic_hermes_governor.viewer import Viewer

from .context import Context

_LARGEST_LIMIT = 10**9


def add_user(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument(
        "--user",
        type=_gateway_user,
        default="",
        required=required,
        metavar="PLATFORM:ID",
        help="act as this gateway user, such as telegram:12345",
    )


def viewer_of(context: Context, arguments: argparse.Namespace) -> Viewer:
    """That of a conversation which this user starts in the current directory."""
    viewer = context.profile.viewer(Path.cwd(), arguments.user)
    if viewer.problem:
        context.warn(viewer.problem)
    return viewer


def count(typed: str) -> int:
    if not typed.strip().isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a whole number from 1 up")
    return min(int(typed), _LARGEST_LIMIT)


def _gateway_user(typed: str) -> str:
    platform, _, user = typed.strip().partition(":")
    if typed and not (platform and user and typed.isprintable()):
        raise argparse.ArgumentTypeError("use PLATFORM:ID, as `magic-hermes sessions` shows it")
    return f"{platform.lower()}:{user.strip()}" if typed else ""
