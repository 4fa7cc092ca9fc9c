"""Call ctx_reduce and /ctx-flush as a diligent model would, when an embedded fold would be due.

Upstream leaves old tool output in view until the model drops it, and models seldom do.
"""

from __future__ import annotations

import re

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fitting import Draft, size

from .session import UpstreamSession

_TAG = re.compile(r"§(\d+)§")
_SECONDS = 10
_LONGEST_WAIT = 0.58  # of the window; from 63% on, upstream pays its historian to make room


class AutoReduce:
    def __init__(self, context: ConversationContext, upstream: UpstreamSession) -> None:
        self._context, self._upstream = context, upstream
        self._asked_for: set[str] = set()

    def apply(self, draft: Draft) -> bool:
        """Says whether the next render will be smaller."""
        context, budget = self._context, self._context.budget
        if not (context.options.auto_reduce and draft.managed) or budget.mode == "soft_warn":
            return False
        outputs = context.governor.foldable(draft, budget)
        if not outputs or self._can_wait(size(outputs), draft):
            return False
        tags = {item.ref: tag[1] for item in outputs if (tag := _TAG.match(item.message.text))}
        # What upstream protects stays in view, and is no reason to lose the cache again.
        if len(tags.keys() - self._asked_for) * 2 <= len(tags):
            return False
        drop = {"drop": ",".join(tags.values())}
        result = self._upstream.call_tool("ctx_reduce", drop, timeout=_SECONDS)
        self._asked_for = set(tags)
        if result.is_error:
            return False
        self._upstream.call(lambda s, branch: s.run_command(branch, "ctx-flush", timeout=_SECONDS))
        self._upstream.entries.forget_usage()
        return True

    def _can_wait(self, gain: int, draft: Draft) -> bool:
        """All that stays is read again at the full price, so larger batches cost less."""
        budget, expected = self._context.budget, self._upstream.entries.expected_tokens()
        has_room = 0 < expected < _LONGEST_WAIT * (budget.window - budget.reply)
        return budget.target is None and has_room and gain < size(draft.items) - gain
