"""/ctx-erase."""

from __future__ import annotations

import os
import re
import subprocess
import sys

from . import NO_CONVERSATION, Call

_OPTION = re.compile(r"(?:--|—)(dry-run|all|allow)\s+")  # phones turn two hyphens into a dash


def run(call: Call) -> str:
    """In a process of its own: reading a database's bytes here would drop Hermes' locks on it."""
    transcript, home = call.session.conversation.transcript, call.session.profile.home
    if not transcript.entries:
        return NO_CONVERSATION
    if not call.arguments:
        return "Name a text or a ref: /ctx-erase [--dry-run] TEXT"
    option = _OPTION.match(call.arguments)
    options = [f"--{option[1]}"] if option else []
    if home.parent.name != "profiles":
        options.append("--profile=default")
    command = ["-m", "magic_hermes.cli", "erase", "-", f"--session={transcript.id}", *options]
    done = subprocess.run(
        [sys.executable, *command],
        input=call.arguments[option.end() if option else 0 :],
        cwd=home / "magic-hermes",  # `-m` imports from the current folder
        env={**os.environ, "HERMES_HOME": str(home), "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return (done.stdout + done.stderr).strip()
