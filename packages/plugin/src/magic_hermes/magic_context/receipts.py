"""When upstream changes what was already sent, that is a fold too, and it gets a receipt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fitting import Fitted, Receipt, size
from magic_hermes_governor.message import Item


class Receipts:
    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._sent: list[Item] = []

    def account_for(self, sent: Fitted, cause: str) -> None:
        """`cause` is ours, if we made this request break with the last."""
        items = [item._replace(message=item.message._replace(source=None)) for item in sent.items]
        if sent.receipt and sent.receipt.cause == cause:
            cause = ""  # the governor has recorded it
        if found := cause or ("" if sent.receipt else self._upstreams_cause(items)):
            last = max((item.position for item in self._sent), default=-1)
            before = [*self._sent, *(item for item in items if item.position > last)]
            fixed, ratio = sent.estimate - size(items), sent.tokens / max(sent.estimate, 1)
            receipt = Receipt.comparing(found, before, items, fixed, ratio)
            # The end of an interrupted turn is sent in another form, and nothing is folded.
            if cause or receipt.tokens_after != receipt.tokens_before:
                self._context.log("fold", asdict(receipt))
        self._sent = items

    def _upstreams_cause(self, items: Sequence[Item]) -> str:
        newest = next((item for item in reversed(self._sent) if item.ref), None)
        if newest is None or not self._context.transcript.holds(newest.position, newest.ref):
            return ""  # the first request, or the user took turns back
        for old, new in zip(self._sent, items, strict=False):
            if (old.message.text, old.message.calls) != (new.message.text, new.message.calls):
                return "drop" if old.position else "summary"
        return ""
