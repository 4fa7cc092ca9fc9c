"""`learn` and `review`: a model proposes lessons, and a person decides on them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from functools import cache, partial
from textwrap import indent
from typing import Any, NamedTuple

from magic_hermes_governor.conversation import timestamp
from magic_hermes_governor.errors import NotFound, ToolError
from magic_hermes_governor.hermes_db import record_deletions
from magic_hermes_governor.journal import FACT_REF, SAID, Journal, latest_conversations
from magic_hermes_governor.lessons import (
    DEFAULT_CAP,
    Cost,
    Learner,
    LearningRun,
    LessonKind,
    Lessons,
    Proposal,
    last_cost,
    read_cap,
)
from magic_hermes_governor.text import one_line
from magic_hermes_governor.viewer import Viewer

from ..profile.profile import Profile
from .caller import Caller
from .command import USER, CommandError, CommandSpec, Option, Options, Result, Text

_WAIT_SECONDS = 1_800
_QUOTE_CHARS = 300
_DECISION = re.compile(r"(accept|reject)(\s+all|(?:[\s,]+#?\d{1,15}\.?)+)", re.IGNORECASE)
_EDIT = re.compile(r"edit\s+#?(\d{1,15})[.:]?\s+(.+)", re.IGNORECASE | re.DOTALL)
_ONLY_SKILLS = (
    "On Magic Context, its historian saves memories and its Dreamer settles contradictions."
    " Only skills are proposed here, from the conversations of this machine's owner."
)
_SESSION = Option("--session", "in that conversation's scope, not here", "ID", only="shell")
_ALL = Option("--all", "in every scope of yours")


class _Decision(NamedTuple):
    action: str
    numbers: list[int]
    """Empty for all that are waiting."""
    text: str = ""


def open_lessons(profile: Profile, viewer: Viewer, journal: Journal) -> Lessons:
    return Lessons(
        journal,
        viewer.in_conversation(""),  # so that what a proposal quotes of it is masked too
        lambda each, edit: profile.memories(each, lambda: journal, edit),
        profile.home / "skills",
    )


def _learn(caller: Caller, options: Options) -> Result:
    cap, viewers = read_cap(options.max_tokens), _viewers(caller, options)
    if cap > DEFAULT_CAP and caller.chat and not viewers[0].is_owner:
        raise CommandError(f"only this machine's owner may spend more than {DEFAULT_CAP:,} tokens")
    kinds, run = _kinds(caller.profile, viewers[0]), LearningRun(Cost(cap))
    connect = cache(partial(caller.connect, "learn"))
    for viewer in viewers if kinds and caller.journal_path.exists() else ():
        learner = Learner(_for_writing(caller, viewer), kinds, connect, cap=run.cost.left)
        run.add(learner.run(_WAIT_SECONDS if options.wait else 0))
    lines = [_ONLY_SKILLS] if caller.profile.runtime else []
    if kinds:
        lines += _run_lines(run, _review_command(caller, options))
    data = {**vars(run), "cost": asdict(run.cost), "proposed": [*map(_as_json, run.proposed)]}
    return Result(data, lines, run.error)


LEARN = CommandSpec(
    _learn,
    [
        Option(
            "--max-tokens",
            f"the most that this run may spend (default: {DEFAULT_CAP:,})",
            "N",
            default=str(DEFAULT_CAP),
        ),
        Option("--wait", "if a run is under way, follow it", only="shell"),
        _ALL,
        USER,
        _SESSION,
    ],
)


def _review(caller: Caller, options: Options) -> Result:
    decision = _read_decision(options.decision)
    viewers, review = _viewers(caller, options), _review_command(caller, options)
    scopes = [open_lessons(caller.profile, viewer, caller.journal) for viewer in viewers]
    if decision is None:
        return _waiting(caller, scopes, review)
    caller.require_person()
    waiting = {p.id: (each.viewer, p) for each in scopes for p in each.pending()}
    if unknown := [number for number in decision.numbers if number not in waiting]:
        where = "any scope of yours" if options.all else scopes[0].key
        raise NotFound(f"no proposal {unknown[0]} is waiting in {where}")
    if decision.text == "-":
        decision = decision._replace(text=caller.read_input())
    writing = cache(partial(_for_writing, caller))
    chosen = [waiting[number] for number in decision.numbers or waiting]
    return _decide([(writing(v), p) for v, p in chosen], decision, caller.author, review)


REVIEW = CommandSpec(
    _review,
    [
        Text(
            "decision",
            "accept or reject N... or all, or edit N TEXT, where - reads standard input",
            "DECISION",
            default="",
            has_words=True,
            is_prose=True,
        ),
        _ALL,
        USER,
        _SESSION,
    ],
)


def _kinds(profile: Profile, viewer: Viewer) -> list[LessonKind]:
    """Return the kinds to propose. A skill reaches everyone, so only the owner's work gives one."""
    kinds: list[LessonKind] = [] if profile.runtime else ["memory", "conflict"]
    return [*kinds, "skill"] if viewer.is_owner else kinds


def _viewers(caller: Caller, options: Options) -> list[Viewer]:
    """Return a viewer for each scope that the options name, this one first."""
    if options.session is not None and options.user:
        raise CommandError("give --user or --session, not both")
    first = caller.viewer
    if options.session is not None:
        first = caller.viewer_of_conversation(caller.find_conversation(options.session))
    viewers = {first.learning.key: first}
    if options.all and not first.is_shared:
        theirs = [c for c in latest_conversations(caller.journal) if c.owner in first.readers]
        for conversation in {c.scope: c.id for c in theirs}.values():
            other = caller.viewer_of_conversation(conversation)
            viewers.setdefault(other.learning.key, other)
    return list(viewers.values())


def _for_writing(caller: Caller, viewer: Viewer) -> Lessons:
    if not caller.chat:  # a chat's conversation has taken them in
        record_deletions(caller.home, caller.writable_journal)
    return open_lessons(caller.profile, viewer, caller.writable_journal)


def _review_command(caller: Caller, options: Options) -> str:
    """Return the command that reviews the same proposals, as the caller would type it."""
    given = ((name, getattr(options, name, "")) for name in ("profile", "user", "session"))
    words = [caller.spell("review"), *(f"--{n} {value}" for n, value in given if value)]
    return " ".join([*words, "--all"] if options.all else words)


def _read_decision(typed: str) -> _Decision | None:
    """Return None if the list is asked for."""
    typed = typed.strip()
    if typed.lower() in ("", "list"):
        return None
    if found := _DECISION.fullmatch(typed):
        return _Decision(found[1].lower(), [*dict.fromkeys(map(int, re.findall(r"\d+", found[2])))])
    if found := _EDIT.fullmatch(typed):
        return _Decision("edit", [int(found[1])], found[2])
    raise CommandError("use accept N..., reject N... or edit N TEXT; `all` can stand for N...")


def _waiting(caller: Caller, scopes: Sequence[Lessons], review: str) -> Result:
    pending = {each.key: each.pending() for each in scopes}
    every = [proposal for proposals in pending.values() for proposal in proposals]
    lines = _listing(every, review)
    if scopes[1:]:
        lines += (
            f"In {key}: {', '.join(str(p.id) for p in its)}" for key, its in pending.items() if its
        )
    if cost := last_cost(caller.journal, scopes[0].key):
        when = datetime.fromtimestamp(cost.started, caller.profile.search.zone)
        lines.append(f"The last run, on {when:%Y-%m-%d at %H:%M}, took {cost}.")
        if cost.error:
            lines.append(f"It failed: {cost.error}.")
    return Result([*map(_as_json, every)], lines)


def _decide(
    chosen: Sequence[tuple[Lessons, Proposal]], decision: _Decision, author: str, review: str
) -> Result:
    if decision.action == "edit":
        [(lessons, proposal)] = chosen
        edited = lessons.edit(proposal, decision.text)
        advice = f"It still waits: `{review} accept {edited.id}`."
        return Result([_as_json(edited)], [*_proposal_lines(edited), advice])
    lines, refusal = [], ""
    for lessons, proposal in chosen:
        if decision.action == "reject":
            lessons.reject(proposal)
            outcome = "Rejected. It will not be proposed again."
        elif proposal in lessons.pending():
            try:
                outcome = lessons.accept(proposal, author)
            except ToolError as error:  # the others still go through, and are reported
                outcome = refusal = f"proposal {proposal.id} still waits: {error}"
        else:
            outcome = "Left out: one that you accepted before it has settled this."
        lines.append(f"{proposal.id}. {outcome}")
    return Result([_as_json(p) for _, p in chosen], lines or _listing([], review), refusal)


def heading(proposal: Proposal) -> str:
    """Say what accepting the proposal would do."""
    if proposal.kind == "skill":
        return f"Add the skill {proposal.name}, for everyone who talks to this profile"
    if proposal.kind == "conflict":
        return f"Keep memory {_number(proposal.keeps)} and forget {_number(proposal.replaces)}"
    if proposal.kind == "change" and proposal.refs:
        named = ", ".join(_number(quoted.ref) for quoted in proposal.evidence)
        return f"Replace memory {named}" if proposal.text else f"Forget memory {named}"
    if proposal.replaces:
        return f"Correct memory {_number(proposal.replaces)}"
    return f"Remember, under {proposal.category}"


def evidence_lines(proposal: Proposal) -> Iterator[str]:
    if proposal.basis not in ("", SAID):
        yield f"not the user's words: the model noted it {proposal.basis}"
    if proposal.until:
        yield f"to be forgotten at {timestamp(proposal.until)}"
    for ref, voice, quote in proposal.evidence:
        who = f"memory {_number(ref)}" if voice == "memory" else voice
        yield f'{who}: "{one_line(quote, _QUOTE_CHARS)}" [{ref}]'


def _proposal_lines(proposal: Proposal) -> list[str]:
    """Show all of its text, as nobody should accept what they were not shown."""
    quoted = (f"> {line}" for line in evidence_lines(proposal))
    parts = filter(None, [proposal.description, proposal.text, *quoted])
    return [f"{proposal.id}. {heading(proposal)}", *(indent(part, "   ") for part in parts)]


def _listing(proposals: Sequence[Proposal], review: str) -> list[str]:
    """List the proposals. `review` is the command as the reader would type it."""
    if not proposals:
        return ["No proposal is waiting."]
    lines = [line for proposal in proposals for line in (*_proposal_lines(proposal), "")]
    return [*lines, f"Decide with `{review} accept N`, `edit N TEXT` or `reject N`."]


def _run_lines(run: LearningRun, review: str) -> Iterator[str]:
    if not (run.read or run.cost.calls or run.error):
        yield "Nothing is new since the last run. No model was called."
        return
    if run.proposed:
        yield from [*_listing(run.proposed, review), ""]
    yield f"Messages read: {run.read:,}. Proposed: {len(run.proposed)}. Cost: {run.cost}."
    yield from (f"Dropped {count}: {reason}." for reason, count in run.dropped.items())
    if run.unread:
        why = "" if run.error else "The cap was reached. "
        yield f"{why}Messages left for the next run: {run.unread:,}."


def _number(ref: str) -> str:
    found = FACT_REF.fullmatch(ref)
    return f"#{found['id']}" if found else ref


def _as_json(proposal: Proposal) -> dict[str, Any]:
    return {**proposal.to_json(), "evidence": [quoted._asdict() for quoted in proposal.evidence]}
