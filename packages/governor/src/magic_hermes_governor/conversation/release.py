"""How much of its working list the host may let go of: what is folded, and in the journal."""

from __future__ import annotations

from ..fitting.governor import Fitted
from ..journal.history import History
from ..journal.transcript import Transcript


def releasable(transcript: Transcript, history: History, sent: Fitted) -> int:
    """Up to the start of the turn in which the request's history begins."""
    first = next((item for item in sent.items if item.ref), None)
    if first is None or not transcript.holds(first.position, first.ref):
        return 0
    for index in range(min(history.index_after(first.position - 1), len(history.sent) - 1), 0, -1):
        if history.sent[index].role == "user" and history.matches[index] >= 0:
            return index
    return 0
