"""`magic-hermes report`."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from magic_hermes_governor.journal import conversation_info
from magic_hermes_governor.memory import PERSONAL
from magic_hermes_governor.recap import Recap, asked_recap
from magic_hermes_governor.viewer import Viewer

from ..profile.lessons import open_lessons, viewer_of_conversation
from ..profile.recap import recap_sources
from ..report.data import read_report_data
from ..report.page import render
from .context import Context, attach
from .copies import report_folder
from .output_file import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="default: the latest")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="default: in the profile's magic-hermes/reports; - is standard output",
    )
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    journal, conversation = context.journal, context.conversation(arguments.session)
    # A report is passed on, so it leaves out the reader's personal memories.
    viewer = viewer_of_conversation(context.profile, journal, conversation)
    viewer = replace(
        viewer,
        other_scopes=tuple(each for each in viewer.other_scopes if each.key.kind != "personal"),
    )
    pending = open_lessons(context.profile, viewer, journal).pending()
    proposals = [proposal for proposal in pending if proposal.category != PERSONAL]
    viewer = replace(viewer, other_scopes=())
    data = read_report_data(
        journal, conversation, context.profile.memories(viewer, lambda: journal)
    )
    page = render(data, _recap(context, viewer, conversation), proposals)
    name = arguments.output or _private_path(context, conversation)
    write_output(context, name, [page.encode()])
    if name != "-":
        path = str(Path(name).absolute())
        counts = {part: len(getattr(data, part)) for part in ("requests", "folds", "memories")}
        counts["proposals"] = len(proposals)
        context.show({"path": path, "session": data.session, **counts}, [path])


def _recap(context: Context, viewer: Viewer, conversation: str) -> Recap:
    sources = recap_sources(context.profile, viewer, context.journal)
    info = conversation_info(context.journal, conversation)
    last = datetime.fromtimestamp(info.updated if info else 0, sources.zone).date()
    return asked_recap(sources, str(last - timedelta(days=6)), str(last))


def _private_path(context: Context, conversation: str) -> str:
    folder = report_folder(context)
    folder.mkdir(mode=0o700, exist_ok=True)
    safe_name = re.sub(r"[^\w.-]+", "-", conversation, flags=re.ASCII)[:100]
    return str(folder / f"magic-hermes-{safe_name}.html")
