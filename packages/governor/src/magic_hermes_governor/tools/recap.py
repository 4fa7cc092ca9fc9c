"""The ctx_recap tool, with which the model looks up how the work stands."""

from __future__ import annotations

from ..recap import Sources, asked_recap, recap_text
from .tool import TEXT, Arguments, Tool, ToolContext

_MOST_TOKENS = 4_000


def _run(context: ToolContext, arguments: Arguments) -> str:
    sources = Sources(context.messages, [context.memories], zone=context.search.zone)
    found = asked_recap(sources, *map(arguments.text, CTX_RECAP.properties))
    return recap_text(found, _MOST_TOKENS)


CTX_RECAP = Tool(
    "ctx_recap",
    'Where were we? What was done and decided in this project, by day, and what is open. "since"'
    ' and "until" take 1d, yesterday or a date (default: 7 days). "about" names a person, service'
    " or file, for its timeline.",
    {"since": TEXT, "until": TEXT, "about": TEXT},
    _run,
)
