"""Call ctx_reduce and /ctx-flush as a diligent model would, when an embedded fold would be due.

Upstream leaves old tool output in view until the model drops it, and models seldom do.
"""

from __future__ import annotations

import re

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fitting import Draft

from .session import UpstreamSession

_TAG = re.compile(r"§(\d+)§")
_SECONDS = 10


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
