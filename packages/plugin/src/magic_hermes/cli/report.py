"""`magic-hermes report`."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from magic_hermes_governor.journal import conversation_info
from magic_hermes_governor.memory import PERSONAL
from magic_hermes_governor.recap import Recap, asked_recap
from magic_hermes_governor.viewer import Viewer

from ..commands.caller import Caller
from ..commands.command import (
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
)
from ..commands.copies import report_folder
from ..commands.lessons import open_lessons
from ..commands.recap import recap_sources
from ..report.data import read_report_data
from ..report.page import render
from .shell import write_output


def _run(caller: Caller, options: Options) -> Result:
    journal, conversation = caller.journal, caller.find_conversation(options.session)
    # A report is passed on, so it leaves out the reader's personal memories.
    viewer = caller.viewer_of_conversation(conversation)
    viewer = replace(
        viewer,
        other_scopes=tuple(each for each in viewer.other_scopes if each.key.kind != "personal"),
    )
    pending = open_lessons(caller.profile, viewer, journal).pending()
    proposals = [proposal for proposal in pending if proposal.category != PERSONAL]
    viewer = replace(viewer, other_scopes=())
    data = read_report_data(journal, conversation, caller.profile.memories(viewer, lambda: journal))
    page = render(data, _recap(caller, viewer, conversation), proposals)
    name = options.output or _private_path(caller, conversation)
    write_output(caller, name, [page.encode()])
    if name == "-":
        return Result(None, [])
    path = str(Path(name).absolute())
    counts = {part: len(getattr(data, part)) for part in ("requests", "folds", "memories")}
    counts["proposals"] = len(proposals)
    return Result({"path": path, "session": data.session, **counts}, [path])


REPORT = CommandSpec(
    _run,
    [
        Text("session", "default: the latest", "SESSION", str),
        Option(
            "--output",
            "default: in the profile's magic-hermes/reports; - is standard output",
            "FILE",
            str,
            alias="-o",
        ),
    ],
)


def _recap(caller: Caller, viewer: Viewer, conversation: str) -> Recap:
    sources = recap_sources(caller, viewer)
    info = conversation_info(caller.journal, conversation)
    last = datetime.fromtimestamp(info.updated if info else 0, sources.zone).date()
    return asked_recap(sources, str(last - timedelta(days=6)), str(last))


def _private_path(caller: Caller, conversation: str) -> str:
    folder = report_folder(caller)
    folder.mkdir(mode=0o700, exist_ok=True)
    safe_name = re.sub(r"[^\w.-]+", "-", conversation, flags=re.ASCII)[:100]
    return str(folder / f"magic-hermes-{safe_name}.html")
