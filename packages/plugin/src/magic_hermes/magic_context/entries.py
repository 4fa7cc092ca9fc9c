"""A transcript as the branch that upstream reads. Content is loaded only if it must be sent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import magic_hermes_bridge as bridge
from magic_hermes_governor.fitting import Fitted
from magic_hermes_governor.journal import MessageEntry
from magic_hermes_governor.model import ChatModel, Usage
from magic_hermes_governor.providers import Budget
from magic_hermes_governor.tokens import message_tokens
from magic_hermes_governor.transcript import Transcript
from magic_hermes_store import HistorianState

from .pi_messages import Json, to_pi

_SCHEMA_SHARE = 0.2  # of the window
_NO_USAGE = (-1, Usage())
TOOL_RUN = "synth-user-"  # a run of tool results is one message to upstream, named after the first


class UpstreamEntries:
    def __init__(self, transcript: Transcript, model: Callable[[], ChatModel] = ChatModel) -> None:
        self._transcript, self._model = transcript, model
        self._entries: list[bridge.Entry] = []
        self._usage = _NO_USAGE
        self._trimmed = 0
        self.ordinals: dict[str, int] = {}

    def current(self) -> Sequence[bridge.Entry]:
        entries = self._transcript.entries
        pairs = enumerate(zip(self._entries, entries, strict=False))
        shared = min(len(self._entries), len(entries))
        kept = next((at for at, (ours, theirs) in pairs if ours.id != theirs.ref), shared)
        for lost in self._entries[kept:]:
            del self.ordinals[lost.id]
        added = [self._entry(at, entries[at]) for at in range(kept, len(entries))]
        self.ordinals |= {entry.id: ordinal for ordinal, entry in enumerate(added, kept + 1)}
        self._entries = self._entries[:kept] + added
        return self._entries

    @property
    def was_trimmed(self) -> bool:
        """Tell whether the last request was smaller than upstream had made it."""
        return self._trimmed > 0

    def expect_reply(self, sent: Fitted, usage: Usage, budget: Budget) -> None:
        """Keep a reply's usage until the journal has the message that Pi would report it on."""
        usage = replace(usage, prompt=usage.prompt or sent.tokens)
        # Upstream cannot shrink tool schemas. If they filled its window, it would try at each turn.
        if (excess := budget.tools - int(_SCHEMA_SHARE * budget.window)) > 0:
            usage = Usage(usage.prompt * (sent.estimate - excess) // sent.estimate)
        self._usage, self._trimmed = (len(self._transcript.entries), usage), sent.trimmed_tokens

    def forget_usage(self) -> None:
        self._usage, self._trimmed = _NO_USAGE, 0

    def expected_tokens(self) -> int:
        """Estimate the next request's size before trimming, or return 0 if it is unknown."""
        at, usage = self._usage
        since = self._transcript.entries[at:] if usage.prompt else []
        if not since:
            return 0
        added = sum(message_tokens(self._transcript.as_sent(entry)) for entry in since)
        return usage.prompt + self._trimmed + added

    def _entry(self, at: int, entry: MessageEntry) -> bridge.Entry:
        return bridge.Entry(entry.ref, int(entry.created * 1000), partial(self._message, at, entry))

    def _message(self, at: int, entry: MessageEntry) -> Json:
        message = self._transcript.as_sent(entry)
        usage = self._usage[1] if self._usage[0] == at else Usage()
        name = self._tool_name(at, message.call_id) if message.role == "tool" else ""
        return to_pi(message, tool_name=name, model=self._model(), usage=usage)

    def _tool_name(self, at: int, call_id: str) -> str:
        entries = self._transcript.entries
        caller = next((n for n in range(at, -1, -1) if entries[n].role != "tool"), 0)
        calls = self._transcript.read(entries[caller]).calls
        return next((call.name for call in calls if call.id == call_id), "unknown")


def summarised_count(historian: HistorianState, entries: Sequence[MessageEntry]) -> int:
    """Count the messages that are under a summary."""
    ref = historian.summarised_through.removeprefix(TOOL_RUN)
    count = next((n for n, entry in enumerate(entries, 1) if entry.ref == ref), 0)
    if count and ref != historian.summarised_through:
        count += len(list(takewhile(lambda entry: entry.role == "tool", entries[count:])))
    return count
