"""/ctx-learn and /ctx-review."""

from __future__ import annotations

import re

from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.lessons import (
    DEFAULT_CAP,
    Learner,
    Lessons,
    decide,
    read_cap,
    read_decision,
    run_lines,
    waiting,
)

from ...profile.lessons import division_of_work, kinds_for, open_lessons
from .. import approval, callers, completions
from . import DASHES, Call

_REVIEW = "/ctx-review"
_CAP_OPTION = re.compile(rf"\A{DASHES}max-tokens[\s=]+")


def learn(call: Call) -> str:
    session, lessons = call.session, _lessons(call)
    cap = read_cap(_CAP_OPTION.sub("", call.arguments)) if call.arguments else DEFAULT_CAP
    if cap > DEFAULT_CAP and not lessons.viewer.is_owner:
        raise ToolError(f"only this machine's owner may spend more than {DEFAULT_CAP:,} tokens")
    lines = division_of_work(session.profile)
    if kinds := kinds_for(session.profile, lessons.viewer):
        run = Learner(lessons, kinds, lambda: (completions, session.model), cap=cap).run()
        lines += run_lines(run, _REVIEW)
        if run.error:
            lines.append(f"/{call.name} failed: {run.error}")
    return "\n".join(lines)


def review(call: Call) -> str:
    session, lessons = call.session, _lessons(call)
    if (decision := read_decision(re.sub(rf"\A{DASHES}", "", call.arguments))) is None:
        return "\n".join(waiting(lessons, _REVIEW, session.profile.search.zone).lines)
    # A gateway takes commands from people, whoever restarted it.
    if not callers.in_gateway() and approval.is_started_by_a_tool():
        raise ToolError(approval.REFUSAL)
    speaker = session.speaker
    author = f"user {speaker.id}" if speaker and speaker.id else "user"
    return "\n".join(decide(lessons, decision, author, _REVIEW).lines)


def _lessons(call: Call) -> Lessons:
    session = call.session
    session.conversation.sync_deletions(session.profile.home)
    return open_lessons(session.profile, session.viewer(), session.conversation.transcript.journal)
