"""`learn` and `review`."""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict
from functools import cache
from typing import Any

from magic_hermes_governor.lessons import (
    DEFAULT_CAP,
    Cost,
    Learner,
    Lessons,
    Proposal,
    Run,
    decide,
    read_cap,
    read_decision,
    run_lines,
    waiting,
)
from magic_hermes_governor.model import Completer, Model
from magic_hermes_governor.text import storable
from magic_hermes_governor.transfer import record_deletions
from magic_hermes_governor.viewer import Viewer

from ..hermes import approval
from ..hermes.standalone import load_hermes
from ..profile.lessons import division_of_work, kinds_for, open_lessons, viewer_of_conversation
from .context import CommandError, Context, attach
from .options import add_user, viewer_of

_REVIEW = "magic-hermes review"
_WAIT_SECONDS = 1_800


def configure_learn(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-tokens",
        default=str(DEFAULT_CAP),
        metavar="N",
        help=f"the most that this run may spend (default: {DEFAULT_CAP:,})",
    )
    parser.add_argument("--wait", action="store_true", help="if a run is under way, follow it")
    _add_whose(parser)
    attach(parser, _learn)


def configure_review(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="DECISION",
        help="accept N..., reject N... or edit N TEXT, where - reads standard input; else a list",
    )
    _add_whose(parser)
    attach(parser, _review)


def _add_whose(parser: argparse.ArgumentParser) -> None:
    add_user(parser)
    parser.add_argument("--session", metavar="ID", help="in that conversation's scope, not here")


def _learn(context: Context, arguments: argparse.Namespace) -> None:
    @cache
    def connect() -> tuple[Completer, Model]:
        return load_hermes(context.home, context.settings, "learn")

    cap, viewer = read_cap(arguments.max_tokens), _scope(context, arguments)
    kinds, lines = kinds_for(context.profile, viewer), division_of_work(context.profile)
    run = Run(Cost(cap))
    if kinds and context.journal_path.exists():
        learner = Learner(_for_writing(context, viewer), kinds, connect, cap=cap)
        run = learner.run(_WAIT_SECONDS if arguments.wait else 0)
    if kinds:
        lines += run_lines(run, _review_command(arguments))
    result = {**vars(run), "cost": asdict(run.cost), "proposed": [*map(_as_json, run.proposed)]}
    context.show(result, lines)
    if run.error:
        raise CommandError(run.error)


def _review(context: Context, arguments: argparse.Namespace) -> None:
    decision = read_decision(storable(" ".join(arguments.words)))
    viewer, command = _scope(context, arguments), _review_command(arguments)
    lessons = open_lessons(context.profile, viewer, context.journal)
    if decision is None:
        done = waiting(lessons, command, context.profile.search.zone)
    elif approval.is_started_by_a_tool():
        raise CommandError(approval.REFUSAL)
    else:
        lessons.get(decision.numbers[0])  # a mistake creates no journal
        if decision.text == "-":
            decision = decision._replace(text=_standard_input())
        done = decide(_for_writing(context, viewer), decision, "user", command)
    context.show([*map(_as_json, done.proposals)], done.lines)


def _scope(context: Context, arguments: argparse.Namespace) -> Viewer:
    if arguments.session is None:
        return viewer_of(context, arguments)
    if arguments.user:
        raise CommandError("give --user or --session, not both")
    conversation = context.conversation(arguments.session)
    return viewer_of_conversation(context.profile, context.journal, conversation)


def _for_writing(context: Context, viewer: Viewer) -> Lessons:
    record_deletions(context.home, context.writable_journal)
    return open_lessons(context.profile, viewer, context.writable_journal)


def _review_command(arguments: argparse.Namespace) -> str:
    options = ((name, getattr(arguments, name)) for name in ("profile", "user", "session"))
    return " ".join([_REVIEW, *(f"--{name} {value}" for name, value in options if value)])


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise CommandError("standard input is not UTF-8") from error


def _as_json(proposal: Proposal) -> dict[str, Any]:
    return {**proposal.to_json(), "evidence": [quoted._asdict() for quoted in proposal.evidence]}
