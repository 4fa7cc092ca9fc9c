"""`magic-hermes dream`: run the Dreamer for the current project, from a shell or cron."""

from __future__ import annotations

import sys
from dataclasses import asdict, replace
from typing import Any

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fitting import Governor
from magic_hermes_governor.transcript import Transcript

from ..commands.caller import Caller
from ..commands.command import (
    USER,
    CommandError,
    CommandSpec,
    Options,
    Result,
    Text,
)
from ..hermes.standalone import load_hermes
from ..magic_context.dream import Dream, DreamReport
from ..profile.terminal import print_safely

_BUSY = 75  # EX_TEMPFAIL
_COUNTS = ("input", "output", "cache_read", "cache_write")


def _run(caller: Caller, options: Options) -> Result:
    if (runtime := caller.profile.runtime) is None:
        raise CommandError("the Dreamer needs Magic Context; `magic-hermes doctor` says more")
    children: list[dict[str, Any]] = []

    def log(kind: str, child: dict[str, Any]) -> None:
        if kind != "background":
            return
        children.append(child)
        ending = f"failed: {child['error']}" if child["error"] else "finished"
        _progress(f"Agent {len(children)} {ending} ({sum(child[n] for n in _COUNTS):,} tokens)")

    def announce(text: str) -> None:
        if DreamReport(text).was_refused and "…" in text:  # the opening, not the report
            _progress(text)

    runner, model = load_hermes(caller.home, caller.settings, "dream")
    transcript = Transcript(caller.writable_journal, "magic-hermes")
    conversation = ConversationContext(
        transcript, Governor(transcript, ""), caller.viewer, _progress, log, model
    )
    conversation.options = replace(conversation.options, memory_host=caller.profile.memory_host)
    report = Dream(runtime, conversation, runner).run(options.task, announce)
    if report.was_refused:
        raise CommandError(report.text)
    details = {"changes": report.changes, "usage": asdict(report.usage), "report": report.text}
    code = 1 if report.outcomes["failed"] else _BUSY if report.outcomes["busy"] else 0
    return Result({**report.outcomes, **details}, [str(report)], exit_code=code)


DREAM = CommandSpec(
    _run, [Text("task", "such as curate; by default, all that have work", "TASK", default=""), USER]
)


def _progress(text: str) -> None:
    print_safely(text, sys.stderr)
