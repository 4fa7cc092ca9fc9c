"""Run the historian now, for /compress, /ctx-wrapup or an overflow. Nobody waits long for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.tokens import message_tokens

from .callbacks import UpstreamCallbacks
from .session import UpstreamSession

WAIT_SECONDS = 30
_FEWEST_KEPT, _MOST_KEPT = 4, 20
_KEPT_SHARE = 0.08  # of the window
_GOES_ON = "The historian goes on in the background; `/ctx-wrapup stop` ends that."


class Summarised(NamedTuple):
    through: int
    """The last ordinal under a summary, or 0 if it got no further."""
    failed: bool


class Compactor:
    def __init__(
        self, context: ConversationContext, upstream: UpstreamSession, callbacks: UpstreamCallbacks
    ) -> None:
        self._context, self._upstream, self._callbacks = context, upstream, callbacks

    def compress(self) -> bool:
        """Summarise now. Return False if the history still has to be folded without a model."""
        if not self._upstream.is_responsive:
            return False
        try:
            done = self.summarise()
        except bridge.BridgeError as error:
            self._context.notify(f"{self._why(error)} The history is folded without it.")
            return False
        return bool(done.through) or not done.failed

    def wrap_up(self, argument: str) -> str:
        if argument == "stop":
            session = self._upstream.session
            return "Stopped." if session and session.cancel() else "No wrap-up is running."
        if argument and not (argument.isascii() and argument.isdecimal() and int(argument)):
            return "Usage: /ctx-wrapup [how many messages to keep | stop]"
        self._callbacks.reset_backoff()
        try:
            done = self._compact(int(argument) if argument else None, self._show_progress)
        except (bridge.SidecarTimeout, bridge.Interrupted) as error:
            return self._why(error)
        reports = [n.text for n in done.notices if n.title == "/ctx-wrapup" and n.level != "info"]
        # After a round that succeeded, the last one only finds nothing left to do.
        return "\n\n".join(reports[:-1] if done.progressed and len(reports) > 1 else reports)

    def summarise(self) -> Summarised:
        self._callbacks.reset_backoff()
        self._context.notify("summarising the older messages, for half a minute at most")
        done = self._compact(keep := self._kept())
        if not (done.progressed or keep == _FEWEST_KEPT or self._callbacks.is_historian_failing):
            done = self._compact(_FEWEST_KEPT)
        problems = [notice for notice in done.notices if notice.level in ("warning", "error")]
        if problems and not (done.progressed or self._callbacks.is_historian_failing):
            self._callbacks.notify(problems[-1])
        through = self._upstream.entries.ordinals.get(done.summarised_through or "", 0)
        return Summarised(through if done.progressed else 0, bool(problems))

    def _kept(self) -> int:
        """Count the recent messages to keep by their size. Upstream counts no tool results."""
        transcript, count = self._context.transcript, 0
        room = self._context.model.window * _KEPT_SHARE
        for entry in reversed(transcript.entries):
            room -= message_tokens(transcript.as_sent(entry))
            if room < 0 or count == _MOST_KEPT:
                break
            if entry.role != "tool":
                count += 1
        return max(count, _FEWEST_KEPT)

    def _compact(
        self, keep: int | None, on_notice: Callable[[bridge.Notice], None] | None = None
    ) -> bridge.Compaction:
        done = self._upstream.call(
            lambda s, branch: s.compact(
                branch, keep=keep, on_notice=on_notice, timeout=WAIT_SECONDS, go_on=True
            )
        )
        self._upstream.entries.forget_usage()
        return done

    def _show_progress(self, notice: bridge.Notice) -> None:
        if notice.level == "info":
            self._context.notify(notice.text.strip().rpartition("\n")[2])

    def _why(self, error: bridge.BridgeError) -> str:
        if isinstance(error, bridge.Interrupted):
            return "The summary was stopped."
        if isinstance(error, bridge.SidecarTimeout) and self._upstream.is_responsive:
            return f"The summary is not ready after {WAIT_SECONDS} s. {_GOES_ON}"
        return f"Magic Context could not summarise. {error}"
