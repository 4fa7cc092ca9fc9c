"""`scope status`, `scope bind` and `scope clear`."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.memory import (
    BindingError,
    binding_path,
    find_work_tree,
    read_binding,
    write_binding,
)

from .context import CommandError, Context, attach
from .options import add_user, scope_of


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    status = actions.add_parser("status", help="show the scope of this folder, and why")
    add_user(status)
    attach(status, _status)
    bind = actions.add_parser("bind", help="have this checkout use a named scope")
    bind.add_argument("name", metavar="NAME", help="checkouts with the same name share memory")
    bind.set_defaults(user="")
    attach(bind, _bind)
    clear = actions.add_parser("clear", help="have this checkout use its own scope again")
    clear.set_defaults(user="")
    attach(clear, _clear)


def _status(context: Context, arguments: argparse.Namespace) -> None:
    scope, bound = scope_of(context, arguments), None
    if work_tree := find_work_tree(context.home, Path.cwd()):
        with suppress(BindingError):  # scope_of has said so
            bound = read_binding(work_tree)
    lines = [f"Scope: {scope}"]
    if bound and scope.origin == "setting":
        lines.append(f"This checkout is bound to {bound}, which the setting overrides.")
    context.show({"scope": scope.key, "origin": scope.origin, "binding": bound}, lines)


def _bind(context: Context, arguments: argparse.Namespace) -> None:
    name = arguments.name.strip()
    if not name or not name.isprintable():
        raise CommandError(f"{arguments.name!r} cannot name a scope; use printable text")
    write_binding(_checkout(context), name)
    _status(context, arguments)


def _clear(context: Context, arguments: argparse.Namespace) -> None:
    binding_path(_checkout(context)).unlink(missing_ok=True)
    _status(context, arguments)


def _checkout(context: Context) -> Path:
    if work_tree := find_work_tree(context.home, Path.cwd()):
        return work_tree
    raise CommandError(
        f"{Path.cwd()} is not in a project's git checkout, where a binding is kept;"
        " MAGIC_HERMES_SCOPE names a scope anywhere"
    )
