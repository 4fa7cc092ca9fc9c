"""When a conversation ends, send synced memories, write its last checkpoint, and learn from it.

The last two happen in another process, since this one may be about to exit.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from magic_hermes_governor.fail_open import failing_open

from . import internals

if TYPE_CHECKING:
    from magic_hermes_governor.checkpoints import Cause
    from magic_hermes_governor.conversation import Conversation

    from ..profile.profile import Profile


def register(ctx: Any) -> None:
    # One that answers a single prompt may exit without finalizing its session.
    ctx.register_hook(
        "on_session_end" if internals.is_one_shot() else "on_session_finalize", on_end
    )


def on_end(session_id: str | None = None, platform: str = "", **_: Any) -> None:
    with failing_open("ending a conversation"):
        from magic_hermes_governor.sync import locked, send, shared_folders

        from . import profiles

        profile = profiles.current()
        if not session_id or platform == "subagent" or profile.stored_reader(session_id) is None:
            return
        journal = profile.conversations.journal.current
        for shared in shared_folders(journal).values():
            with failing_open("syncing memories"), locked(journal):
                send(journal, shared)
        learn = []
        # A gateway that stops names itself as the platform. Its conversations go on afterwards.
        if profile.settings.learn and platform != "gateway":
            learn = [sys.executable, "-m", "magic_hermes.cli", "learn", f"--session={session_id}"]
            learn += [
                "--wait",
                *([] if profile.home.parent.name == "profiles" else ["--profile=default"]),
            ]
        # A script may resume the conversation for each of its turns, and cannot pay for one each.
        cause: Cause = "idle" if internals.is_one_shot() else "end"
        conversation = profile.conversations.opened(session_id)
        if job := conversation and conversation.final_checkpoint(cause):
            key = job.model.api_key
            model = replace(job.model, api_key=key() if callable(key) else key)
            command = [sys.executable, "-m", "magic_hermes.hermes.last_checkpoint"]
            _start(profile, command, pickle.dumps((replace(job, model=model), learn)))
        elif learn:
            _start(profile, learn, b"")


def _start(profile: Profile, command: list[str], given: bytes) -> None:
    """Start a process that outlives this one. A pipe keeps the request and the key off the disk."""
    process = subprocess.Popen(
        command,
        cwd=profile.journal_path.parent,  # `-m` imports from the current folder
        env={**os.environ, "HERMES_HOME": str(profile.home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(given)
    threading.Thread(target=process.wait, name="magic-hermes ending", daemon=True).start()


def announce_lessons(profile: Profile, conversation: Conversation) -> None:
    from ..commands.lessons import open_lessons

    lessons = open_lessons(profile, conversation.viewer, conversation.journal)
    if count := len(lessons.pending()):
        conversation.notify(f"proposed lessons that await /ctx-review: {count}")
