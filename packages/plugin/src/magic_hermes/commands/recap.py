"""`recap`, `checkpoint`, `handoff` and /ctx-continue."""

from __future__ import annotations

import threading
from dataclasses import asdict
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from magic_hermes_governor import checkpoints
from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Fact, Messages
from magic_hermes_governor.recap import (
    LATEST,
    NOTES_REMARK,
    STOOD,
    NoSummary,
    Sources,
    asked_recap,
    brief_of,
    checkpoint_of,
    chosen_conversation,
    cited,
    folder_of,
    handoff_folder,
    project_name,
    recap_lines,
    save_handoff,
    saved_briefs,
    summarised,
)
from magic_hermes_governor.transfer import (
    AGENTS,
    Destination,
    find_sessions,
    scopes_with_memories,
)
from magic_hermes_governor.viewer import ScopeKey, Viewer
from magic_hermes_store import StoreError

from ..magic_context.memories import as_fact, store_of
from ..magic_context.session import stored_session_id
from ..profile.errors import SetupError
from .caller import NO_CONVERSATION, Caller
from .command import (
    USER,
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    UsageError,
    one_of,
)

_SHOWN_SECTIONS = ("## Goal", f"## {STOOD}", f"## {LATEST}")


def recap_sources(caller: Caller, viewer: Viewer, *, everywhere: bool = False) -> Sources:
    """Gather what a recap or a brief is made from, on either backend."""
    profile, journal = caller.profile, caller.journal
    messages, viewers = Messages(journal, viewer), [viewer]
    if everywhere:
        messages = messages.everywhere()
    if everywhere and viewer.is_owner:
        others = {key for key in scopes_with_memories(journal) if not ScopeKey(key).is_private}
        viewers += map(profile.viewer_of, sorted(others - {viewer.scope.key}))

    def upstreams_notes(name: str) -> list[Fact]:
        if profile.runtime and (session := stored_session_id(journal, name)):
            with logged("reading Magic Context's notes", StoreError):
                return [as_fact("note", n) for n in store_of(profile.runtime).open_notes(session)]
        return []

    memories = [profile.memories(each, lambda: journal) for each in viewers]
    return Sources(messages, memories, upstreams_notes, profile.search.zone, folder_of(viewer))


def _recap(caller: Caller, options: Options) -> Result:
    if options.about is not None and not options.about.strip():
        raise CommandError("--about needs a name")
    if options.period and options.since:
        raise UsageError("give the start of the period once, with --since or without")
    sources = recap_sources(caller, caller.viewer, everywhere=options.all)
    since = options.since or options.period
    recap = asked_recap(sources, since, options.until, options.about or "")
    data = asdict(recap, dict_factory=_with_iso_times)
    if not options.summarise:
        return Result(data, recap_lines(recap))
    try:
        summary = summarised(recap, *caller.connect("recap --summarise"))
    except (NoSummary, SetupError) as error:
        return Result(data, recap_lines(recap), f"there is no summary: {error}")
    return Result({**data, "summary": summary}, summary.splitlines())


def _with_iso_times(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: timestamp(value) if name == "created" else value for name, value in fields}


RECAP = CommandSpec(
    _recap,
    [
        Text("period", "the same as --since", "DATE", default="", only="chat"),
        Option(
            "--since",
            "such as 1d, yesterday or 2026-03-14 (default: 7d; with --about, the beginning)",
            "DATE",
            default="",
            is_phrase=True,
        ),
        Option("--until", "default: now", "DATE", default="", is_phrase=True),
        Option("--all", "every scope, not only this folder's"),
        Option("--about", "the timeline of a person, service or file", "NAME", is_phrase=True),
        Option("--summarise", "as prose, by the auxiliary model", alias="--summarize"),
        USER,
    ],
)


def _checkpoint(caller: Caller, options: Options) -> Result:
    """Bring a conversation's checkpoint up to date, and print it."""
    if caller.chat and not caller.chat.snapshot().entries:
        return Result(None, [NO_CONVERSATION])
    messages, error = Messages(caller.journal, caller.viewer), ""
    session = caller.chat_id or chosen_conversation(messages, options.session)
    if checkpoints.is_behind(caller.journal, session):
        completer, model = caller.connect("checkpoint")
        journal, job = caller.writable_journal, checkpoints.CheckpointJob(session, model)
        writer = checkpoints.CheckpointWriter(journal, completer, caller.profile.summaries)
        try:
            writer.write_all(job, threading.Event())
        except checkpoints.NoCheckpoint as cause:
            error = f"the checkpoint is not up to date: {cause}"
    notes = checkpoint_of(messages, session)
    data = {"session": session, "notes": [asdict(n, dict_factory=_with_iso_times) for n in notes]}
    lines = [*map(cited, notes), "", NOTES_REMARK] if notes else ["There is no checkpoint to show."]
    return Result(data, lines, error)


_SESSION = Text(
    "session", "default: the latest work here", "SESSION", default="", exclusive=True, only="shell"
)
CHECKPOINT = CommandSpec(_checkpoint, [_SESSION, USER])


def _handoff(caller: Caller, options: Options) -> Result:
    sources = recap_sources(caller, caller.viewer, everywhere=options.all)
    if options.list:
        return _list_briefs(caller, sources)
    if options.all:
        raise CommandError("--all goes with --list; write a brief in its project's folder")
    if caller.chat and not caller.chat.snapshot().entries:
        return Result(None, [NO_CONVERSATION])
    session = caller.chat_id or chosen_conversation(sources.messages, options.session)
    text = brief_of(sources, session, options.goal or options.text)
    try:
        path = save_handoff(
            text, handoff_folder(caller.journal_path), project_name(caller.viewer.scope.key)
        )
    except OSError as error:
        unsaved = (
            f"it could not be saved in {handoff_folder(caller.journal_path)}: {error.strerror}"
        )
        return Result({"session": session, "path": None, "text": text}, text.splitlines(), unsaved)
    lines = [*text.splitlines(), "", f"Saved as {path}"]
    if caller.chat:
        lines.append("To go on from it, send /new and then /ctx-continue.")
    return Result({"session": session, "path": str(path), "text": text}, lines)


HANDOFF = CommandSpec(
    _handoff,
    [
        _SESSION,
        Text("text", "the same as --goal", "GOAL", default="", is_prose=True, only="chat"),
        Option("--list", "list the saved briefs, and write none", exclusive=True),
        Option("--goal", "what is to be done next", "TEXT", default="", is_phrase=True),
        Option("--all", "list those of every scope"),
        USER,
    ],
)


def _list_briefs(caller: Caller, sources: Sources) -> Result:
    briefs = saved_briefs(handoff_folder(caller.journal_path), sources.messages)
    lines = [
        f"{datetime.fromtimestamp(each.created, sources.zone):%Y-%m-%d %H:%M}"
        f"  {each.session}  {each.path}"
        for each in briefs
    ]
    data = [
        {"session": b.session, "path": str(b.path), "created": timestamp(b.created)} for b in briefs
    ]
    none = f"There are no briefs yet; `{caller.spell('handoff')}` writes one."
    return Result(data, lines or [none])


def _continue(caller: Caller, options: Options) -> Result:
    assert caller.chat is not None
    named, agent = options.session, getattr(options, "from")
    if agent:
        named = _import_latest(caller, agent, named or None)
    sources = recap_sources(caller, caller.viewer)
    briefs = saved_briefs(handoff_folder(caller.journal_path), sources.messages)
    saved = next((b for b in briefs if b.path.stem == Path(named).name.removesuffix(".md")), None)
    source = saved.session if saved else chosen_conversation(sources.messages, named, caller.person)
    if source == caller.chat_id:
        advice = "That is this conversation. For a fresh one, send /new and then /ctx-continue."
        return Result(None, [advice])
    saved = saved or next((b for b in briefs if b.session == source and b.is_current), None)
    text = caller.chat.continue_from(sources, source, saved.goal if saved else "")
    shown = [f"\n{block}" for block in text.split("\n\n") if block.startswith(_SHOWN_SECTIONS)]
    opening = f"Going on from {source}. The model has its brief from your next message on."
    return Result({"session": source, "text": text}, [opening, *shown])


CONTINUE = CommandSpec(
    _continue,
    [
        Text("session", "a conversation or a saved brief", "SESSION", default=""),
        Option("--from", "that agent's latest session here", "AGENT", one_of(tuple(AGENTS))),
    ],
)


def _import_latest(caller: Caller, agent: str, only: str | None) -> str:
    """Import an agent's latest session in this checkout, with its subagents, and return its id.

    `only` names another session than the latest.
    """
    profile, viewer = caller.profile, caller.viewer
    if not viewer.is_owner:
        raise CommandError("only this machine's owner can read its other agents' sessions")
    folder = folder_of(viewer)
    here = profile.scope_of_folder(folder) if folder else viewer.scope.key
    key_of = cache(lambda name: profile.scope_of_folder(Path(name)))
    sessions, unreadable = find_sessions(agent, only)
    attended = [each for each in sessions if not each.delegated_by and each.folder]
    newest_first = sorted(attended, key=lambda each: -each.updated)
    latest = next(
        (s for s in newest_first if s.folder.isprintable() and key_of(s.folder) == here), None
    )
    if latest is None:
        raise CommandError(
            "; ".join([f"{agent} has no session in {folder or 'this scope'}", *unreadable[:1]])
        )
    family = [latest, *(each for each in sessions if each.delegated_by == latest.id)]
    profile.keep(viewer, caller.writable_journal)
    scope, redact = profile.settings.scope, profile.settings.redact
    Destination(caller.home, lambda: caller.writable_journal, scope, redact).from_sessions(family)
    return latest.id
