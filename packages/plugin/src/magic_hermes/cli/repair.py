"""`magic-hermes repair`."""

from __future__ import annotations

import argparse

from magic_hermes_governor.repair import examine, repair_file

from .context import Context, attach


def configure(parser: argparse.ArgumentParser) -> None:
    attach(parser, run)


def run(context: Context, _: argparse.Namespace) -> None:
    path = context.journal_path
    if not (path.exists() and examine(path).problem):
        context.show({"damaged": False}, ["There is nothing to repair."])
        return
    done = repair_file(path, redact=context.settings.redact)
    result = {"damaged": True, **done.messages._asdict(), "kept": done.kept and str(done.kept)}
    context.show(result, [str(done)])
