"""Let only a person decide on a lesson. The model has a shell, so what it starts is refused."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from magic_hermes_governor.attribution import hermes

REFUSAL = (
    "only a person decides on this, and it comes from one of Hermes' tools; the user can type"
    " the slash command, such as /ctx-review, or run this one in a terminal of their own"
)

_MARK = "MAGIC_HERMES_AGENT_PID"
_DECISION = re.compile(
    r"(?:magic(?:[-_]hermes)?(?:\.cli|\.exe)?\W+|/ctx[-_])review\b[^\n;|&]{0,200}?"
    r"\b(?:accept|edit|reject)\b"
    r"|(?:magic(?:[-_]hermes)?(?:\.cli|\.exe)?\W+|/ctx[-_])sync\b[^\n;|&]{0,200}?--acc",
    re.IGNORECASE,
)


def on_tool_call(tool_name: str = "", args: Any = None, **_: Any) -> dict[str, str] | None:
    """Mark the processes that tools start, and block a command that decides on a lesson.

    The command's text is checked as well, because cron and tmux would run it without the mark.
    """
    os.environ[_MARK] = str(os.getpid())
    is_command = hermes.tool_name(tool_name) in hermes.COMMAND_TOOLS and isinstance(args, Mapping)
    if is_command and any(_DECISION.search(str(value)) for value in args.values()):
        return {"action": "block", "message": f"Nothing was run: {REFUSAL}."}
    return None


def is_started_by_a_tool() -> bool:
    """Tell by the mark or by the parent processes, since a process can shed either one."""
    if "slash_worker" in sys.argv[0]:  # the TUI starts it, for commands that a person types
        return False
    if os.environ.get(_MARK) not in (None, str(os.getpid())):
        return True
    is_tui = "tui_gateway.server" in sys.modules  # which always has a Hermes above it
    return not is_tui and _has_hermes_above()


def _has_hermes_above() -> bool:
    import psutil

    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            files = (file.path.replace("\\", "/") for file in parent.open_files())
            if any(path.endswith("/logs/agent.log") for path in files):  # as every Hermes has
                return True
    return False
