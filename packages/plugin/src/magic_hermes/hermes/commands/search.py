"""/ctx-search."""

from __future__ import annotations

import re

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.journal import Visibility
from magic_hermes_governor.language import ALL_TIME, period_between
from magic_hermes_governor.search import hit_lines, is_miss
from magic_hermes_governor.tools import ToolContext, elsewhere, find

from . import DASHES, Call

_HITS = 5
_ALL = re.compile(rf"(?<!\S){DASHES}all(?!\S)")
_BOUND = re.compile(rf"""(?<!\S){DASHES}(since|until)[\s=]+(?:["“'](.+?)["”']|(\S+))""")


def run(call: Call) -> str:
    session, options = call.session, call.session.profile.search
    bounds = {found[1]: found[2] or found[3] for found in _BOUND.finditer(call.arguments)}
    period = period_between(bounds.get("since", ""), bounds.get("until", ""), options.zone)
    query, everywhere = _ALL.subn("", _BOUND.sub("", call.arguments))
    if not query.strip() and period == ALL_TIME:
        raise ToolError("give a few words, or --since DATE")
    transcript, viewer = session.conversation.transcript, session.viewer()
    visibility = Visibility(transcript.journal, viewer.in_conversation(transcript.id))
    memories = session.profile.memories(viewer, lambda: transcript.journal)
    reach = visibility.everywhere() if everywhere else visibility
    context = ToolContext(reach, memories, search=options)
    hits = find(context, query, limit=_HITS, period=period)
    lines = [line for hit in hits for line in hit_lines(hit)] or ["Nothing matches."]
    if is_miss(hits) and (others := elsewhere(context, query, period)):
        lines.append(others)
    return "\n".join(lines)
