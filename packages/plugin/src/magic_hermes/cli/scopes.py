"""`scope status`, `list`, `bind`, `clear`, `merge` and `choose`."""

from __future__ import annotations

import argparse
import time
from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.viewer import (
    BindingError,
    ScopeKey,
    binding_path,
    find_work_tree,
    read_binding,
    write_binding,
)

from ..profile.scopes import (
    ScopeRow,
    choose_project,
    describe_scopes,
    find_scope,
    known_scopes,
    merge_scopes,
)
from .context import CommandError, Context, attach
from .options import add_user, viewer_of


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    status = actions.add_parser("status", help="show the scope of this folder, and why")
    add_user(status)
    attach(status, _status)
    attach(actions.add_parser("list", help="show every scope, and what it holds"), _list)
    bind = actions.add_parser("bind", help="have this checkout use a named scope")
    bind.add_argument("name", metavar="NAME", help="checkouts with the same name share memory")
    bind.set_defaults(user="")
    attach(bind, _bind)
    clear = actions.add_parser("clear", help="have this checkout use its own scope again")
    clear.set_defaults(user="")
    attach(clear, _clear)
    merge = actions.add_parser("merge", help="move one scope's memories and history into another")
    merge.add_argument("source", metavar="FROM", help="a scope from `scope list`, or a folder")
    merge.add_argument("target", metavar="INTO", nargs="?", help="by default, this folder's")
    attach(merge, _merge)
    choose = actions.add_parser("choose", help="have an owner's direct chats work in a project")
    choose.add_argument("name", metavar="SCOPE", help="a scope, a folder, or off")
    add_user(choose, required=True)
    attach(choose, _choose)


def _status(context: Context, arguments: argparse.Namespace) -> None:
    viewer, bound = viewer_of(context, arguments), None
    if work_tree := find_work_tree(context.home, Path.cwd()):
        with suppress(BindingError):  # scope_of has said so
            bound = read_binding(work_tree)
    lines = [f"Scope: {viewer.describe_scope()}"]
    if bound and viewer.reason == "setting":
        lines.append(f"This checkout is bound to {bound}, which the setting overrides.")
    context.show({"scope": viewer.scope.key, "origin": viewer.reason, "binding": bound}, lines)


def _list(context: Context, arguments: argparse.Namespace) -> None:
    here, profile = context.viewer.scope.key, context.profile
    keys = known_scopes(profile, context.journal) | {here}
    rows = describe_scopes(profile, context.journal, keys)
    lines = []
    for row in rows:
        used = time.strftime(", last used %Y-%m-%d", time.localtime(row.updated))
        mark = "*" if row.scope == here else " "
        lines.append(f"{mark} {row.scope}: {_holdings(row)}{used if row.updated else ''}")
        lines += [
            f"    in {each}" for each in row.folders if row.scope != ScopeKey.project(Path(each))
        ]
    listed = [
        {**row._asdict(), "updated": _timestamp(row.updated), "current": row.scope == here}
        for row in rows
    ]
    context.show(listed, lines)


def _merge(context: Context, arguments: argparse.Namespace) -> None:
    profile, known = context.profile, known_scopes(context.profile, context.journal)
    source = find_scope(profile, arguments.source, known, Path.cwd())
    target: str = context.viewer.scope.key
    if arguments.target is not None:
        target = find_scope(profile, arguments.target, known, Path.cwd())
    profile.keep(context.viewer, context.writable_journal)
    moved = merge_scopes(profile, context.writable_journal, source, target)
    counts = {name: getattr(moved, name) for name in ("memories", "conversations", "messages")}
    said = f"Moved {_holdings(moved)} from {source} to {target}."
    context.show({"from": source, "into": target, **counts}, [said])


def _choose(context: Context, arguments: argparse.Namespace) -> None:
    viewer = viewer_of(context, arguments)
    choose_project(context.profile, context.journal, viewer, arguments.name, Path.cwd())
    _status(context, arguments)


def _holdings(row: ScopeRow) -> str:
    memories = "1 memory" if row.memories == 1 else f"{row.memories:,} memories"
    conversations = "conversation" if row.conversations == 1 else "conversations"
    return f"{memories} and {row.conversations:,} {conversations}"


def _timestamp(seconds: float) -> str | None:
    return timestamp(seconds) if seconds else None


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
