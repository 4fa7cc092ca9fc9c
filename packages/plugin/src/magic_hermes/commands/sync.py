"""`sync`: share memories with other machines through a folder."""

from __future__ import annotations

import getpass
import subprocess
from contextlib import closing, suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from magic_hermes_bridge import BridgeError
from magic_hermes_governor.erasure import Erasure, FactErasure, Ownership
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Fact, Journal
from magic_hermes_governor.sync import (
    Receiver,
    SharedFolder,
    locked,
    send,
    set_folder,
    shared_folders,
    stop_sharing,
)
from magic_hermes_governor.text import one_line, printable
from magic_hermes_governor.viewer import Scope

from ..magic_context.memory_carry import carry_over
from . import copies
from .caller import Caller
from .command import CommandError, CommandSpec, Option, Options, Result, Text, UsageError, counted
from .memory import memory_json, memory_line

_AUTHOR_CHARS = 50
_LISTED = 20


def _run(caller: Caller, options: Options) -> Result:
    viewer = caller.viewer
    if not (viewer.is_owner and viewer.personal):
        raise CommandError("only this machine's owner may sync, and not in a shared chat")
    scope = viewer.personal if options.me else viewer.scope
    if options.off and (options.folder or options.author):
        raise UsageError("--off takes no folder and no name")
    if options.folder or options.author or options.accept or options.off:
        caller.require_person()
        if options.off:
            file = _folder_of(caller, scope).own_file
            stop_sharing(caller.writable_journal, scope.key)
            return Result([], [f"{scope.key} is no longer synced. {file} stays as it is."])
        _set_up(caller, scope, options)
    elif options.me or not shared_folders(caller.journal).keys() & viewer.readable_keys:
        _folder_of(caller, scope)
    results = exchange(caller)
    return Result(
        [result.data for result in results if result.data],
        [line for result in results for line in result.lines],
        "; ".join(result.error for result in results if result.error),
    )


SYNC = CommandSpec(
    _run,
    [
        Text("folder", "the folder to use from now on; else the last one", "FOLDER"),
        Option("--me", "your personal memories, not this project's"),
        Option("--accept", "take what people saved there as your own rules", exclusive=True),
        Option("--author", "your name in the folder (default: git's user.name)", "NAME"),
        Option("--off", "stop syncing, and keep what has arrived", exclusive=True),
    ],
)


def exchange(caller: Caller) -> list[Result]:
    """Receive and send for each of the caller's scopes that has a folder."""
    results = []
    # Running conversations notice an erasure only if it was made on another connection.
    apart = copy(caller)
    with closing(Journal.open(caller.journal_path)) as apart.writable_journal:
        folders = shared_folders(apart.writable_journal)
        for scope in (each for each in caller.viewer.readable[::-1] if each.key in folders):
            try:
                results.append(_exchange(apart, scope, folders[scope.key]))
            except (ToolError, OSError) as error:
                results.append(Result(None, [], f"{scope.key} was not synced: {error}"))
        apart.finish()
    return results


def send_erasure(caller: Caller, erasure: Erasure) -> None:
    """Take erased text out of this machine's files at once, and name the others that hold it."""
    journal, scopes = caller.writable_journal, {holder for holder, _ in erasure.wordings}
    for shared in (each for each in shared_folders(journal).values() if each.scope in scopes):
        try:
            with locked(journal):
                send(journal, shared)
            held = copies.holding(shared.files(), erasure.target)
            left = [f"{path} holds it until its machine has synced" for path in held]
            left.append(f"git or a file-sync tool may keep earlier versions of {shared.folder}")
        except (ToolError, OSError) as error:
            left = [f"{shared.own_file} may hold it until the next sync: {error}"]
        for warning in left if erasure.ownership.is_everything else ():
            caller.warn(warning)


def _exchange(caller: Caller, scope: Scope, shared: SharedFolder) -> Result:
    journal = caller.writable_journal
    with locked(journal):
        (store := caller.memories(journal)).sync()
        receiver = Receiver(journal, store, shared, partial(_erase, caller))
        receiver.receive()
        for warning in dict.fromkeys(receiver.warnings):
            caller.warn(warning)
        sent = send(journal, shared)
    changed = [*receiver.changed.values()]
    if changed and not caller.chat and caller.profile.runtime:  # a chat's next request does this
        with logged("carrying memories over to Magic Context", ToolError, BridgeError):
            carry_over(caller.profile.runtime, journal, scope)

    lines = [f"Synced {scope.key} with {shared.folder}."]
    lines += [f"Received {counted(len(changed), 'change')}{':' if changed else '.'}"]
    lines += [memory_line(caller, memory) for memory in changed[:_LISTED]]
    lines += [f"and {len(changed) - _LISTED:,} more"] if len(changed) > _LISTED else []
    lines.append(
        f"Your file, {sent.file.name}, has {counted(sent.memories, 'memory', 'memories')}."
    )
    lines += [f"#{number} stays here, as it may hold a credential." for number in sent.kept_back]
    if receiver.awaits_acceptance:
        accept = f"{caller.spell('sync')}{' --me' if shared.is_personal else ''} --accept"
        lines.append(f"What arrives is no rule of yours until you accept the folder: `{accept}`.")
    data: dict[str, Any] = {"scope": scope.key, "folder": shared.folder, "file": str(sent.file)}
    data |= {"author": shared.author, "accepted": shared.is_accepted, "sent": sent.memories}
    data |= {"received": [*map(memory_json, changed)], "kept_back": sent.kept_back}
    return Result(data | {"warnings": receiver.warnings}, lines)


def _erase(caller: Caller, memory: Fact, spared: str) -> None:
    def plan(journal: Journal) -> Erasure:
        return FactErasure(journal, Ownership(), memory.ref, spared=spared)

    copies.erase_everywhere(caller, plan(caller.writable_journal), plan)
    copies.wipe(caller)


def _set_up(caller: Caller, scope: Scope, options: Options) -> None:
    known = shared_folders(caller.journal).get(scope.key)
    if options.folder:
        here = (caller.viewer.root or Path.home()) if caller.chat else Path.cwd()
        folder = (here / Path(options.folder).expanduser()).resolve()
        if folder.is_file():
            raise CommandError(f"{folder} is a file; name a folder")
        folder.mkdir(parents=True, exist_ok=True)
        shared = known or SharedFolder(scope.key, "", _default_author(here))
        if shared.folder != str(folder):
            shared = shared._replace(folder=str(folder), is_accepted=False)
    else:
        shared = _folder_of(caller, scope)
    author = one_line(printable(options.author or ""), _AUTHOR_CHARS) or shared.author
    shared = shared._replace(author=author, is_accepted=shared.is_accepted or options.accept)
    caller.profile.keep(caller.viewer, caller.writable_journal)
    set_folder(caller.writable_journal, shared)


def _folder_of(caller: Caller, scope: Scope) -> SharedFolder:
    if shared := shared_folders(caller.journal).get(scope.key):
        return shared
    me = " --me" if scope.key.kind == "personal" else ""
    raise CommandError(f"{scope.key} has no folder; name one: `{caller.spell('sync')}{me} FOLDER`")


def _default_author(folder: Path) -> str:
    name = ""
    with suppress(OSError):  # git is not installed
        asked = ["git", "config", "user.name"]
        answer = subprocess.run(asked, cwd=folder, capture_output=True, check=False)
        name = answer.stdout.decode(errors="replace")
    return one_line(printable(name), _AUTHOR_CHARS) or getpass.getuser()
