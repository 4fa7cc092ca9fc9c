"""Learn lessons when a conversation ends, and announce them in the next: `learn: true`."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.fail_open import failing_open

from . import internals

if TYPE_CHECKING:
    from magic_hermes_governor.conversation import Conversation

    from ..profile.profile import Profile


def register(ctx: Any) -> None:
    # One that answers a single prompt may exit without finalizing its session.
    ctx.register_hook(
        "on_session_end" if internals.is_one_shot() else "on_session_finalize", on_end
    )


def on_end(session_id: str | None = None, platform: str = "", **_: Any) -> None:
    """Start learning in another process, since this one may be about to exit."""
    with failing_open("starting to learn"):
        from . import profiles

        profile = profiles.current()
        # A gateway that stops names itself as the platform. Its conversations go on afterwards.
        if not (profile.settings.learn and session_id) or platform in ("gateway", "subagent"):
            return
        if profile.stored_reader(session_id) is None:
            return
        command = ["-m", "magic_hermes.cli", "learn", f"--session={session_id}", "--wait"]
        if profile.home.parent.name != "profiles":
            command.append("--profile=default")
        learning = subprocess.Popen(
            [sys.executable, *command],
            cwd=profile.journal_path.parent,  # `-m` imports from the current folder
            env={**os.environ, "HERMES_HOME": str(profile.home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=learning.wait, name="magic-hermes learn", daemon=True).start()


def announce(profile: Profile, conversation: Conversation) -> None:
    from ..commands.lessons import open_lessons

    lessons = open_lessons(profile, conversation.viewer, conversation.journal)
    if count := len(lessons.pending()):
        conversation.notify(f"proposed lessons that await /ctx-review: {count}")
