"""/ctx-recap, /ctx-handoff and /ctx-continue."""

from __future__ import annotations

import re
from pathlib import Path

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.recap import (
    NoSummary,
    Sources,
    asked_recap,
    brief_of,
    chosen_conversation,
    project_name,
    recap_lines,
    save_handoff,
    saved_briefs,
    summarised,
)

from ...profile.latest_import import import_latest
from ...profile.recap import handoff_folder, recap_sources
from ..child_agents import HermesRunner
from . import DASHES, NO_CONVERSATION, Call

_OPTION = re.compile(rf"(?<!\S){DASHES}([a-z]+)(?:[\s=]+|$)")
_QUOTES = "\"'“”‘’„«» "
_RECAP_USAGE = "use /ctx-recap [--since DATE] [--until DATE] [--all] [--about NAME] [--summarise]"
_CONTINUE_USAGE = "use /ctx-continue [SESSION], or /ctx-continue --from claude|codex|pi|opencode"
_SHOWN_SECTIONS = ("## Goal", "## Still open")


def recap(call: Call) -> str:
    flags = ("all", "summarise", "summarize")
    bare, given = _options(call.arguments, ("since", "until", "about"), flags, _RECAP_USAGE)
    if bare and "since" in given:
        raise ToolError(_RECAP_USAGE)
    sources = _sources(call, everywhere="all" in given)
    since, until, about = (given.get(name, "") for name in ("since", "until", "about"))
    found = asked_recap(sources, since or bare, until, about)
    lines = recap_lines(found)
    if "summarise" in given or "summarize" in given:
        try:
            return summarised(
                found, HermesRunner(call.session.profile.settings), call.session.model
            )
        except NoSummary as error:
            lines += ["", f"There is no summary: {error}."]
    return "\n".join(lines)


def handoff(call: Call) -> str:
    transcript = call.session.conversation.transcript
    if not transcript.entries:
        return NO_CONVERSATION
    sources = _sources(call)
    text = brief_of(sources, transcript.id, call.arguments)
    folder, project = (
        handoff_folder(call.session.profile),
        project_name(sources.visibility.viewer.scope.key),
    )
    try:
        ending = f"Saved as {save_handoff(text, folder, project)}"
    except OSError as error:
        ending = f"It could not be saved as a file: {error.strerror}"
    return f"{text}\n{ending}\nTo go on from it, send /new and then /ctx-continue."


def continue_(call: Call) -> str:
    named, given = _options(call.arguments, ("from",), (), _CONTINUE_USAGE)
    session, sources = call.session, _sources(call)
    conversation, visibility = session.conversation, sources.visibility
    if "from" in given:
        agent, _, only = given["from"].partition(" ")
        place = (session.profile, session.viewer(), visibility.journal)
        named = import_latest(*place, agent.lower(), only.strip() or named or None)
    briefs = saved_briefs(handoff_folder(session.profile), visibility)
    saved = next(
        (each for each in briefs if each.path.stem == Path(named).name.removesuffix(".md")), None
    )
    source = saved.session if saved else chosen_conversation(visibility, named)
    if source == conversation.transcript.id:
        return "That is this conversation. For a fresh one, send /new and then /ctx-continue."
    saved = saved or next((b for b in briefs if b.session == source and b.is_current), None)
    text = conversation.continue_from(sources, source, saved.goal if saved else "")
    shown = [block for block in text.split("\n\n") if block.startswith(_SHOWN_SECTIONS)]
    opening = f"Going on from {source}. The model has its brief from your next message on."
    return "\n\n".join([opening, *shown])


def _sources(call: Call, *, everywhere: bool = False) -> Sources:
    session, conversation = call.session, call.session.conversation
    conversation.save()
    journal, name = conversation.transcript.journal, conversation.transcript.id
    viewer = session.viewer()
    return recap_sources(session.profile, viewer, journal, everywhere=everywhere, conversation=name)


def _options(
    typed: str, with_values: tuple[str, ...], flags: tuple[str, ...], usage: str
) -> tuple[str, dict[str, str]]:
    """What precedes the options, and their values. One of several words needs no quotes."""
    bare, *parts = (part.strip().strip(_QUOTES) for part in _OPTION.split(typed))
    given = dict(zip(parts[::2], parts[1::2], strict=True))
    if any(name not in (with_values if value else flags) for name, value in given.items()):
        raise ToolError(usage)
    return bare, given
