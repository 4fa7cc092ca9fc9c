"""/remember, /ctx-forget and /ctx-memories."""

from __future__ import annotations

import re

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal import Edit, Visibility
from magic_hermes_governor.memory import CATEGORIES, PERSONAL, RECENT_DAYS, MemoryCommands
from magic_hermes_governor.tools import masked_for_saving

from . import DASHES, Call

_OPTION = re.compile(rf"{DASHES}([a-z]+)(?:[\s=]+|$)(.*)", re.DOTALL | re.IGNORECASE)
_ME_AT_THE_END = re.compile(rf"(.*\S)\s+{DASHES}me", re.DOTALL)


def remember(call: Call) -> str:
    option, text = _option(call.arguments)
    if last := _ME_AT_THE_END.fullmatch(call.arguments):
        option, text = "me", last[1]
    elif option != "me":  # a fact may well begin with some program's option
        text = call.arguments
    commands, session = _commands(call), call.session
    viewer, transcript = session.viewer(), session.conversation.transcript
    session.profile.keep(viewer, transcript.journal)
    text, notice = masked_for_saving(
        Visibility(transcript.journal, viewer.in_conversation(transcript.id)), text
    )
    answer = commands.remember(text, PERSONAL if option == "me" else CATEGORIES[0])
    return "\n".join(filter(None, [*answer.lines, notice.strip()]))


def forget(call: Call) -> str:
    if not call.arguments:
        raise ToolError("give a memory's number; /ctx-memories lists them")
    return "\n".join(_commands(call).forget(call.arguments).lines)


def memories(call: Call) -> str:
    commands, (option, value) = _commands(call), _option(call.arguments)
    if option in ("", "all") and not value:
        answer = commands.listing(with_forgotten=option == "all")
    elif option == "history" and value:
        answer = commands.history(value)
    elif option == "undo" and value:
        answer = commands.undo(value)
    elif option == "changes" and re.fullmatch(r"\d{0,6}", value):
        answer = commands.recent(int(value or RECENT_DAYS))
    else:
        raise ToolError("use --all, --history ID, --changes [DAYS] or --undo ID[.VERSION]")
    return "\n".join(answer.lines)


def _option(arguments: str) -> tuple[str, str]:
    found = _OPTION.fullmatch(arguments)
    return (found[1].lower(), found[2]) if found else ("", arguments)


def _commands(call: Call) -> MemoryCommands:
    session = call.session
    transcript = session.conversation.transcript
    if transcript.journal.path is None:
        raise ToolError("the journal cannot be opened; `magic-hermes doctor` says why")
    viewer, speaker = session.viewer(), session.speaker
    author = f"user {speaker.id}" if speaker and speaker.id else "user"
    store = session.profile.memories(
        viewer, lambda: transcript.journal, Edit(author, transcript.id)
    )
    return MemoryCommands(store, session.profile.search.zone, in_chat=True)
