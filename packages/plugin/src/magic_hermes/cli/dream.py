"""`magic-hermes dream`: run the Dreamer for the current project, from a shell or cron."""

from __future__ import annotations

import argparse
import os
import sys
from importlib.util import find_spec
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation.backend import ConversationContext
from magic_hermes_governor.fitting.governor import Governor
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.model import Model

from ..hermes.fail_open import describe
from ..magic_context.callbacks import UpstreamCallbacks
from ..magic_context.dream import DreamReport, dream
from .context import CommandError, Context, attach, print_safely

_BUSY = 75  # EX_TEMPFAIL
_ROUTE = ("provider", "api_mode", "base_url", "api_key")
_COUNTS = ("input", "output", "cache_read", "cache_write")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "task", nargs="?", default="", help="such as curate; by default, all that have work"
    )
    attach(parser, _run)


def _run(context: Context, arguments: argparse.Namespace) -> int:
    if context.settings.backend == "embedded":
        raise CommandError("the Dreamer needs Magic Context, and the backend is set to embedded")
    children: list[dict[str, Any]] = []

    def log(_: str, child: dict[str, Any]) -> None:
        children.append(child)
        ending = f"failed: {child['error']}" if child["error"] else "finished"
        _progress(f"Agent {len(children)} {ending} ({sum(child[n] for n in _COUNTS):,} tokens)")

    def announce(text: str) -> None:
        if DreamReport(text).was_refused and "…" in text:  # the opening, not the report
            _progress(text)

    model = _configured_model(context)
    transcript = Transcript(context.journal, "magic-hermes")
    binding = ConversationContext(
        transcript, Governor(transcript, ""), context.scope, _progress, log, model, context.settings
    )
    try:
        report = dream(
            bridge.find_runtime(), binding, UpstreamCallbacks(binding), arguments.task, announce
        )
    except bridge.BridgeError as error:
        raise CommandError(str(error)) from error
    if report.was_refused:
        raise CommandError(report.text)
    usage = {name: sum(child[name] for child in children) for name in _COUNTS}
    context.show({**report.outcomes, "usage": usage, "report": report.text}, [report.text])
    return 1 if report.outcomes["failed"] else _BUSY if report.outcomes["busy"] else 0


def _configured_model(context: Context) -> Model:
    """The one that a new conversation of this profile would get."""
    if find_spec("run_agent") is None:
        raise CommandError("Hermes is not installed beside this program; use `hermes magic dream`")
    os.environ["HERMES_HOME"] = str(context.home)  # Hermes reads it as it is imported
    from hermes_cli.config import load_config
    from hermes_cli.env_loader import load_hermes_dotenv
    from hermes_cli.runtime_provider import resolve_runtime_provider

    load_hermes_dotenv(hermes_home=context.home)
    section = load_config().get("model") or {}
    name = section if isinstance(section, str) else section.get("default") or section.get("model")
    try:
        route = resolve_runtime_provider(target_model=name or None)
    except Exception as error:  # whatever a provider's sign-in raises
        raise CommandError(
            f"Hermes has no model ({describe(error)}); run `hermes model`"
        ) from error
    fields: dict[str, Any] = {key: route.get(key) or "" for key in _ROUTE}
    return Model(name or route.get("model") or "", **fields)


def _progress(text: str) -> None:
    print_safely(text, sys.stderr)
