"""Recognise the text that Hermes puts into messages, by the words that it puts around it."""

from __future__ import annotations

import re
from typing import NamedTuple

from .spans import Author, Kind


class Marker(NamedTuple):
    pattern: re.Pattern[str]
    author: Author
    kind: Kind


def _marker(pattern: str, kind: Kind, author: Author = Author.HOST) -> Marker:
    return Marker(re.compile(pattern, re.DOTALL), author, kind)


# A note may hold brackets of its own, so it ends at one that ends a paragraph or precedes a note.
_NOTE_END = r".*?(?:\](?:\n\n+|\n(?=\[)|\s*\Z)|\Z)"
_SKILL = r'\[IMPORTANT: The user has invoked the "[^\n]*?'
_SUMMARY = r"\[CONTEXT (?:COMPACTION|SUMMARY\])"
_SUMMARY_END = r"--- END OF CONTEXT SUMMARY[^\n]*\s*"

# Tried in order at the start of a user's message, and again after each one that matches.
LEADING = (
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
    _marker(r"\[/learn\] .*", Kind.INSTRUCTIONS),
    _marker(r"\[ASYNC DELEGATION .*", Kind.REPORT, Author.AGENT),
    _marker(r"\[(?:Cron delivery: |Delivered from ).*", Kind.REPORT, Author.AGENT),
    _marker(r"\[(?:IMPORTANT: )?Background process .*", Kind.OUTPUT, Author.TOOL),
    _marker(r"\[Your active task list was preserved[^\n]*(?:\n- [^\n]*)*\s*", Kind.TODO),
    _marker(rf"{_SUMMARY}.*?(?:{_SUMMARY_END}|\Z)", Kind.SUMMARY),
    _marker(r"\[PRIOR CONTEXT — [^\n]*\s*", Kind.NOTE),
    _marker(r'\[Replying to(?: your previous message)?: ".{0,500}?"\]\n\n', Kind.QUOTE),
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
        r"\[(?:System(?: note)?: |Note: model was just switched|Triggering message id: "
        r"|IMPORTANT: (?:MCP servers|Watch patterns|The following skill)"
        r"|Session was just handed off|Voice channel)" + _NOTE_END,
        Kind.NOTE,
    ),
    _marker(
        r"(?:\[Continuing toward |You just executed tool calls but returned an empty response"
        r"|You've reached the maximum number of tool-calling iterations"
        r"|Continue from the compressed conversation context above"
        r"|\(The user sent a message with no text content\)).*",
        Kind.NOTE,
    ),
)

# Each runs from where it is found to the next of them, or to the end of a user's message.
TRAILING = (
    _marker(r"\n\n--- Context Warnings ---\n", Kind.NOTE),
    _marker(r"(?:\n\n|\A)--- Attached Context ---\n", Kind.ATTACHMENT),
    _marker(r"\n\[(?:Attached (?:file|image): |Image attached(?: at)?: )", Kind.ATTACHMENT),
    _marker(r"\n\n\[Loaded as part of the ", Kind.INSTRUCTIONS),
    _marker(r"\n\n(?:\[Runtime note: |<memory-context>|\[System: )", Kind.NOTE),
    _marker(r"\n\n\[Your active task list was preserved", Kind.TODO),
    _marker(r"\[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW\]", Kind.SUMMARY),
)

SPEAKER = re.compile(r"\[([^\n]{1,240}?)\] ")

IN_REPLY = (
    _marker(rf"{_SUMMARY}.*?(?:{_SUMMARY_END}|\Z)", Kind.SUMMARY),
    _marker(r"\[(?:Cron delivery: |Delivered from ).*", Kind.REPORT, Author.AGENT),
    _marker(r"(?:\(empty\)|Operation interrupted(?:\.|(?::| during) [^\n]*))\Z", Kind.NOTE),
)

AFTER_RESULT = (
    _marker(r"\n\n\[Subdirectory context discovered: ", Kind.INSTRUCTIONS),
    _marker(r"\n\n\[Tool loop (?:warning|hard stop): ", Kind.NOTE),
)

STEER_OPEN = (
    "[OUT-OF-BAND USER MESSAGE — a direct message from the user, delivered mid-turn;"
    " not tool output]\n"
)
STEER_CLOSE = "\n[/OUT-OF-BAND USER MESSAGE]"

ANSWER = re.compile(r'"user_response": "((?:[^"\\]|\\.)*)"')
# What Hermes answers for a user who does not.
NO_ANSWER = re.compile(r"The user did not provide a response|\[(?:user did not|clarify |oneshot)")

RESULT_OF = {
    "delegate_task": (Author.AGENT, Kind.REPORT),
    "todo": (Author.TOOL, Kind.TODO),
    "skill_view": (Author.TOOL, Kind.INSTRUCTIONS),
}
