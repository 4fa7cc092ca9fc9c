"""`recap` and `handoff`."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from datetime import datetime

from magic_hermes_governor.recap import (
    NoSummary,
    Recap,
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
from magic_hermes_governor.text import storable

from ..profile.errors import SetupError
from ..profile.recap import handoff_folder, recap_sources
from .context import CommandError, Context, attach
from .options import add_user, viewer_of


def configure_recap(parser: argparse.ArgumentParser) -> None:
    since = "such as 1d, yesterday or 2026-03-14 (default: 7d; with --about, the beginning)"
    parser.add_argument("--since", default="", metavar="DATE", help=since)
    parser.add_argument("--until", default="", metavar="DATE", help="default: now")
    parser.add_argument("--all", action="store_true", help="every scope, not only this folder's")
    parser.add_argument("--about", metavar="NAME", help="the timeline of a person, service or file")
    parser.add_argument(
        "--summarise", "--summarize", action="store_true", help="as prose, by the auxiliary model"
    )
    add_user(parser)
    attach(parser, _recap)


def configure_handoff(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("session", nargs="?", metavar="SESSION", help="default: the latest work here")
    what.add_argument("--list", action="store_true", help="list the saved briefs, and write none")
    parser.add_argument("--goal", default="", metavar="TEXT", help="what is to be done next")
    parser.add_argument("--all", action="store_true", help="list those of every scope")
    add_user(parser)
    attach(parser, _handoff)


def _recap(context: Context, arguments: argparse.Namespace) -> None:
    if arguments.about is not None and not arguments.about.strip():
        raise CommandError("--about needs a name")
    about = storable(arguments.about or "")
    found = asked_recap(_sources(context, arguments), arguments.since, arguments.until, about)
    try:
        summary = _summary(context, found) if arguments.summarise else None
    except (NoSummary, SetupError) as error:
        context.show(asdict(found), recap_lines(found))
        raise CommandError(f"there is no summary: {error}") from error
    if summary is None:
        context.show(asdict(found), recap_lines(found))
    else:
        context.show({**asdict(found), "summary": summary}, summary.splitlines())


def _summary(context: Context, found: Recap) -> str:
    from ..hermes.standalone import load_hermes  # loads Hermes' side of the plugin

    runner, model = load_hermes(context.home, context.settings, "recap --summarise")
    return summarised(found, runner, model)


def _handoff(context: Context, arguments: argparse.Namespace) -> None:
    sources = _sources(context, arguments)
    if arguments.list:
        return _list(context, sources)
    if arguments.all:
        raise CommandError("--all goes with --list; write a brief in its project's folder")
    session = chosen_conversation(sources.visibility, arguments.session or "")
    text = brief_of(sources, session, storable(arguments.goal))
    path = save_handoff(
        text, handoff_folder(context.profile), project_name(sources.visibility.viewer.scope.key)
    )
    result = {"session": session, "path": str(path), "text": text}
    return context.show(result, [*text.splitlines(), "", f"Saved as {path}"])


def _list(context: Context, sources: Sources) -> None:
    briefs = saved_briefs(handoff_folder(context.profile), sources.visibility)
    lines = [
        f"{datetime.fromtimestamp(each.created, sources.zone):%Y-%m-%d %H:%M}"
        f"  {each.session}  {each.path}"
        for each in briefs
    ]
    result = [{"session": b.session, "path": str(b.path), "created": b.created} for b in briefs]
    context.show(result, lines or ["There are no briefs yet; `magic-hermes handoff` writes one."])


def _sources(context: Context, arguments: argparse.Namespace) -> Sources:
    viewer = viewer_of(context, arguments)
    return recap_sources(context.profile, viewer, context.journal, everywhere=arguments.all)
