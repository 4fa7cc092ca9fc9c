"""Hold what we know of Hermes' messages: its tools' names, its flags and its wording.

`doctor` checks all of this against the installed Hermes, and the plugin adds the names and the
prefixes that Hermes itself declares.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..regex import lazy_pattern
from .spans import Author, Kind

# Tools

TOOL_NAMES = {"todo_list": "todo", "process_manage": "process", "cronjob_manage": "cronjob"}
"""Our name for each tool that Hermes has renamed, which is the name that it had first."""
DISPATCHER = "tool_call"
"""The tool through which a model calls those that Hermes keeps out of the prompt."""
COMMAND_TOOLS = ("terminal", "process", "execute_code", "cronjob")
"""The tools that can run a command."""
OTHER_TOOLS = ("read_file", "write_file", "patch", "clarify", "memory", "session_search")
"""The rest of the tools whose calls we read or guard."""

RESULT_OF = {
    "delegate_task": (Author.AGENT, Kind.REPORT),
    "todo": (Author.TOOL, Kind.TODO),
    "skill_view": (Author.TOOL, Kind.INSTRUCTIONS),
}


def tool_name(name: str) -> str:
    """Return the name by which we know one of Hermes' tools, in every release."""
    return TOOL_NAMES.get(name, name)


def called_tool(name: str, arguments: str) -> tuple[str, str]:
    """Return the name and the arguments of the tool that a call ran, behind the dispatcher too."""
    if name == DISPATCHER and isinstance(given := _decoded(arguments), dict):
        calls = _decoded(given.get("calls")) or given
        call = calls[0] if isinstance(calls, list) and len(calls) == 1 else calls
        if isinstance(call, dict) and isinstance(call.get("name"), str):
            inner = _decoded(call.get("arguments")) or {}
            return tool_name(call["name"].strip()), json.dumps(inner, ensure_ascii=False)
    return tool_name(name), arguments


def _decoded(value: Any) -> Any:
    """Decode a value that a model gave as JSON in a string, as Hermes does."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


# Flags

SYNTHETIC_FLAGS = {
    "_empty_recovery_synthetic",
    "_verification_stop_synthetic",
    "_pre_verify_synthetic",
    "_kanban_stop_synthetic",
    "_dropped_toolcall_nudge",
}
_TYPED_KINDS = (None, "", "steer", "skill_invocation")


def is_flagged_as_hosts(message: object) -> bool:
    """Tell whether Hermes has flagged a message in the user's role as one that it wrote itself."""
    if not isinstance(message, Mapping) or message.get("role") != "user":
        return False
    is_typed = message.get("display_kind") in _TYPED_KINDS
    return not is_typed or any(message.get(flag) for flag in SYNTHETIC_FLAGS)


# Wording


class Marker(NamedTuple):
    pattern: re.Pattern[str]
    author: Author
    kind: Kind


def _marker(pattern: str, kind: Kind, author: Author = Author.HOST) -> Marker:
    return Marker(lazy_pattern(pattern, re.DOTALL), author, kind)


# A note may hold brackets of its own, so it ends at one that ends a paragraph or precedes a note.
_NOTE_END = r".*?(?:\](?:\n\n+|\n(?=\[)|\s*\Z)|\Z)"
_SKILL = r'\[IMPORTANT: The user has invoked the "[^\n]*?'
_DELIVERY = r"(?:\[(?:Cron delivery: |Webhook delivery: |Delivered from )|Cronjob Response: ).*"
_SUMMARY = r"\[CONTEXT (?:COMPACTION|SUMMARY\])"
_SUMMARY_END = r"--- END OF CONTEXT SUMMARY[^\n]*\s*"

# Tried in order at the start of a user's message, and again after each one that matches.
LEADING = [
    _marker(r"\[IMPORTANT: You are running as a scheduled cron job.*", Kind.JOB),
    _marker(
        _SKILL + r"skill bundle,(?:(?!\n\n\[Loaded as part).)*?\nUser instruction: ",
        Kind.INSTRUCTIONS,
    ),
    _marker(
        _SKILL + r"loaded below\.\].*\nThe user has provided the following instruction"
        r" alongside the skill invocation: ",
        Kind.INSTRUCTIONS,
    ),
    _marker(_SKILL + r"\].*", Kind.INSTRUCTIONS),
    # Nothing marks the end of a channel's skill. The message is at least the last paragraph.
    _marker(r'\[IMPORTANT: The "[^\n]*" skill is auto-loaded.*\n\n(?=.)', Kind.INSTRUCTIONS),
    _marker(r"\[/(?:learn|init)\] .*", Kind.INSTRUCTIONS),
    _marker(r"\[/plan — plan mode\](?:.*?\nTask to plan:\n|.*)", Kind.INSTRUCTIONS),
    _marker(
        r"\[(?:ASYNC DELEGATION|IMPORTANT: \d+ background subagent) .*", Kind.REPORT, Author.AGENT
    ),
    _marker(_DELIVERY, Kind.REPORT, Author.AGENT),
    _marker(
        r"\[(?:IMPORTANT: )?(?:Background process|\d+ background processes) .*",
        Kind.OUTPUT,
        Author.TOOL,
    ),
    _marker(r"\[Your active task list was preserved[^\n]*(?:\n *- [^\n]*)*\s*", Kind.TODO),
    _marker(rf"{_SUMMARY}.*?(?:{_SUMMARY_END}|\Z)", Kind.SUMMARY),
    _marker(r"\[(?:PRIOR CONTEXT|STILL IN PROGRESS) — [^\n]*\s*", Kind.NOTE),
    _marker(r'\[Replying to(?: your previous message)?: ".*?"\]\n\n', Kind.QUOTE),
    _marker(
        r"\[(?:Recent channel messages|Context around the replied-to message|Thread context —"
        r"|Observed Telegram group context).*?"
        r"(?:\n\[(?:New message|End of thread context|Current addressed message[^\n]*)\]\n+|\Z)",
        Kind.QUOTE,
    ),
    # A file's text has no end mark either, and its caption follows it.
    _marker(r"\[Content of [^\n]*\]:\n(?:.*\n\n(?=[^\n]{1,300}\Z)|.*)", Kind.ATTACHMENT),
    _marker(r"\[Attached (?:file|image): .*", Kind.ATTACHMENT),
    _marker(
        r"\[(?:The user (?:sent|attached|shared|attempted to send) |User (?:sent|attached) "
        r"|If you need a closer look|voice message could not)" + _NOTE_END,
        Kind.ATTACHMENT,
    ),
    _marker(r"\[Voice input — [^\]]*\] ", Kind.NOTE),
    _marker(r"\[(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d [A-Z+-][\w:]*\] ", Kind.NOTE),
    _marker(
        r"\[(?:System(?: note)?: |Runtime note: |SYSTEM NOTICE — |USER INITIATED SKILLS RELOAD:"
        r"|Skills pruned during compression|Note: model was just switched|Triggering message id: "
        r"|IMPORTANT: (?:MCP servers|Watch[ -]pattern|The following skill)"
        r"|Session was just handed off|Voice channel)" + _NOTE_END,
        Kind.NOTE,
    ),
    _marker(
        r"(?:\[(?:Continuing toward |Goal set\]|The work looks complete, |/loop wakeup "
        r"|Heartbeat — |Planning state preserved|SYSTEM\])"
        r"|Your previous turn indicated a tool call but none was included"
        r"|You just executed tool calls but returned an empty response"
        r"|You've reached the maximum number of tool-calling iterations"
        r"|Continue from the compressed conversation context above"
        r"|\(The user sent a message with no text content\)).*",
        Kind.NOTE,
    ),
    _marker(r".*\n\n\[INTERNAL NOTIFICATION — [^\n]*\]\Z", Kind.NOTE),
]

# Each runs from where it is found to the next of them, or to the end of a user's message.
TRAILING = (
    _marker(r"\n\n--- Context Warnings ---\n", Kind.NOTE),
    _marker(r"(?:\n\n|\A)--- Attached Context ---\n", Kind.ATTACHMENT),
    _marker(r"\n\[(?:Attached (?:file|image): |Image attached(?: at)?: )", Kind.ATTACHMENT),
    _marker(r"\n\n\[Loaded as part of the ", Kind.INSTRUCTIONS),
    _marker(r"\n\nWrite the plan for an implementer with zero context", Kind.INSTRUCTIONS),
    _marker(r"\n\n(?:\[Runtime note: |<memory-context>|\[System: )", Kind.NOTE),
    _marker(r"\n\n\[Your active task list was preserved", Kind.TODO),
    _marker(r"\[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW\]", Kind.SUMMARY),
)

SPEAKER = lazy_pattern(r"\[([^\n]{1,240}?)\] ")

IN_REPLY = (
    _marker(rf"{_SUMMARY}.*?(?:{_SUMMARY_END}|\Z)", Kind.SUMMARY),
    _marker(_DELIVERY, Kind.REPORT, Author.AGENT),
    _marker(r"(?:\(empty\)|Operation interrupted(?:\.|(?::| during) [^\n]*))\Z", Kind.NOTE),
)

AFTER_RESULT = (
    _marker(r"\n\n\[Subdirectory context discovered: ", Kind.INSTRUCTIONS),
    _marker(r"\n\n\[(?:Tool loop (?:warning|hard stop): |SYSTEM NOTICE — )", Kind.NOTE),
)

FOLDER_FILE = lazy_pattern(r"\n\n\[Subdirectory context discovered: ([^\n]+)\]\n")
"""The heading of a folder's AGENTS.md, which holds the file's path."""

STEER_PREFIX = "[OUT-OF-BAND USER MESSAGE"
STEER_OPEN = (
    f"{STEER_PREFIX} — a direct message from the user, delivered mid-turn; not tool output]\n"
)
STEER_CLOSE = "\n[/OUT-OF-BAND USER MESSAGE]"
STEER_OPENING = lazy_pattern(re.escape(STEER_PREFIX) + r"[^\]\n]*\]\n")
"""The line that opens a steer. Each release words its middle differently."""

_STRING = lazy_pattern(r'"((?:[^"\\]|\\.)*)"')
_RESPONSE = lazy_pattern(rf'"user_response": ({_STRING.pattern}|\[(?:{_STRING.pattern}(?:, )?)*\])')
# What Hermes answers for a user who does not.
_NO_ANSWER = lazy_pattern(
    r"The user did not provide a response|\[(?:user did not|clarify |oneshot)"
)

_USER_PROFILE = lazy_pattern(r"\n*═+\nUSER PROFILE [^\n]*?([\d,]+)/[\d,]+ chars\]\n═+\n")


def answers_in(result: str, stop: int) -> Iterator[tuple[int, int]]:
    """Yield where each answer lies in a result of `clarify`, which may hold several questions."""
    for response in _RESPONSE.finditer(result, 0, stop):
        for answer in _STRING.finditer(result, *response.span(1)):
            if answer[1] and not _NO_ANSWER.match(answer[1]):
                yield answer.span(1)


def without_user_profile(prompt: str) -> str:
    """Remove USER.md from a system prompt. Its heading says how long it is."""
    while heading := _USER_PROFILE.search(prompt):
        end = heading.end() + int(heading[1].replace(",", ""))
        prompt = prompt[: heading.start()] + prompt[end:]
    return prompt


def adopt(renamed: Mapping[str, str], flags: Iterable[str], prefixes: Iterable[str]) -> None:
    """Add what the installed Hermes declares: its tools' new names, and what marks its notices."""
    TOOL_NAMES.update({new: tool_name(old) for old, new in renamed.items()})
    # A todo list is flagged too, but Hermes may merge the user's next message into it.
    SYNTHETIC_FLAGS.update(flag for flag in flags if "todo" not in flag)
    markers = (_marker(re.escape(prefix) + ".*", Kind.NOTE) for prefix in prefixes)
    LEADING.extend(marker for marker in markers if marker not in LEADING)
