"""`magic-hermes report`."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from magic_hermes_governor.journal import Messages, conversation_info
from magic_hermes_governor.lessons import Proposal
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


class _MaskedMessages(Messages):
    """Masks the viewer's own conversation too, since a report is passed on."""

    def shown(self, text: str, conversation: str | None = None) -> str:
        return super().shown(text)


def _run(caller: Caller, options: Options) -> Result:
    journal, conversation = caller.journal, caller.find_conversation(options.session)
    viewer = caller.viewer_of_conversation(conversation)
    if not options.with_others:
        viewer = replace(viewer, conversation=conversation, extent="conversation")
    proposals = _proposals(caller, viewer)
    viewer = replace(viewer, other_scopes=())
    store = caller.profile.memories(viewer, lambda: journal)
    data = read_report_data(journal, conversation, store, with_others=options.with_others)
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
        Option("--with-others", "also quote the scope's other conversations, and all its memories"),
    ],
)


def _proposals(caller: Caller, viewer: Viewer) -> list[Proposal]:
    """Return the waiting proposals that are not personal and quote only what the viewer sees."""
    shared = tuple(each for each in viewer.other_scopes if each.key.kind != "personal")
    in_scope = replace(viewer, other_scopes=shared, extent="scope")
    pending = open_lessons(caller.profile, in_scope, caller.journal).pending()
    messages = Messages(caller.journal, viewer)
    return [
        proposal
        for proposal in pending
        if proposal.category != PERSONAL
        and (viewer.extent == "scope" or all(messages.get(each.ref) for each in proposal.evidence))
    ]


def _recap(caller: Caller, viewer: Viewer, conversation: str) -> Recap:
    sources = recap_sources(caller, viewer)
    if viewer.extent == "conversation":
        sources = replace(sources, messages=_MaskedMessages(caller.journal, viewer), memories=[])
    info = conversation_info(caller.journal, conversation)
    last = datetime.fromtimestamp(info.updated if info else 0, sources.zone).date()
    return asked_recap(sources, str(last - timedelta(days=6)), str(last))


def _private_path(caller: Caller, conversation: str) -> str:
    folder = report_folder(caller)
    folder.mkdir(mode=0o700, exist_ok=True)
    safe_name = re.sub(r"[^\w.-]+", "-", conversation, flags=re.ASCII)[:100]
    return str(folder / f"magic-hermes-{safe_name}.html")
