"""`magic-hermes report`."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from magic_hermes_governor.journal import conversation_info

from ..report.data import read_report_data
from ..report.page import render
from .context import Context, attach
from .output_file import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION", help="default: the latest")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="default: magic-hermes-SESSION.html here; - is standard output",
    )
    attach(parser, run)


def run(context: Context, arguments: argparse.Namespace) -> None:
    journal, conversation = context.journal, context.conversation(arguments.session)
    info = conversation_info(journal, conversation)
    # Without the scopes that it reads as well: a report is passed on, and those are personal.
    scope = context.profile.scope_named(info.scope if info else "")
    data = read_report_data(journal, conversation, context.profile.memories(scope, lambda: journal))
    safe_name = re.sub(r"[^\w.-]+", "-", data.session, flags=re.ASCII)[:100]
    name = arguments.output or f"magic-hermes-{safe_name}.html"
    write_output(context, name, [render(data).encode()])
    if name != "-":
        path = str(Path(name).absolute())
        counts = {part: len(getattr(data, part)) for part in ("requests", "folds", "memories")}
        context.show({"path": path, "session": data.session, **counts}, [path])
