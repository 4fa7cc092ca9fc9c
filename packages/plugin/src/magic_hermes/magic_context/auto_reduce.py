"""Call ctx_reduce and /ctx-flush as a diligent model would, when an embedded fold would be due.

Upstream leaves old tool output in view until the model drops it, and models seldom do. Its
historian starts when the window fills, which it then never does, so that is seen to here as well.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from magic_hermes_governor.attribution import respan
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fitting import Draft
from magic_hermes_governor.journal import Slot
from magic_hermes_governor.message import Item
from magic_hermes_governor.tokens import message_tokens

from .session import UpstreamSession

_TAG = re.compile(r"§(\d+)§")
_DROPPED = re.compile(r"\[dropped §\d+§\]")
_SECONDS = 10
# Upstream reads this share of the window as enough for its historian, and as no emergency.
_HISTORIAN_SHARE = 0.64
_USUAL_BACKLOG, _LONGEST_BACKLOG = 250, 600  # messages that are not yet summarised

_REDUCED_THROUGH = Slot("reduced through", 0)


class AutoReduce:
    def __init__(self, context: ConversationContext, upstream: UpstreamSession) -> None:
        self._context, self._upstream = context, upstream
        self._asked_for: set[str] = set()

    @property
    def crowded_at(self) -> int:
        """Return the size past which upstream summarises, and loses the cache at every pass."""
        budget = self._context.budget
        return int(_HISTORIAN_SHARE * (budget.window - budget.reply))

    def apply(self, draft: Draft) -> bool:
        """Have upstream drop old output if that is due, and tell whether it did."""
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
        context.transcript.set_state(_REDUCED_THROUGH, outputs[-1].position)
        return True

    def pressure(self, summarised: int) -> int | None:
        """Return a size that starts the historian, if it would be due had nothing been dropped."""
        transcript, budget = self._context.transcript, self._context.budget
        backlog = transcript.entries[summarised:]
        sizes = (message_tokens(transcript.as_sent(entry)) for entry in backlog)
        room = self.crowded_at - _HISTORIAN_SHARE * budget.tools
        return self.crowded_at if len(backlog) > _USUAL_BACKLOG or sum(sizes) > room else None

    def clear_backlog(self, summarised: int) -> None:
        """Have the historian summarise all that was dropped, if it has fallen far behind.

        Upstream rations it by the clock, and walks every unsummarised message at each render.
        /ctx-wrapup is not rationed, but seldom makes memories, so it is the exception.
        """
        transcript = self._context.transcript
        through = transcript.state(_REDUCED_THROUGH)
        if through - summarised > _LONGEST_BACKLOG:
            keep = max(sum(entry.role != "tool" for entry in transcript.entries[through:]), 1)
            self._upstream.call(
                lambda s, branch: s.start_compacting(branch, keep=keep, timeout=_SECONDS)
            )

    def without_placeholders(self, items: Sequence[Item]) -> list[Item]:
        """Leave out the calls and results that upstream keeps in place of dropped steps.

        Hundreds of those would fill the room that was made, and invite the model to copy them.
        """
        through = self._context.transcript.state(_REDUCED_THROUGH)
        kept: list[Item] = []
        gone: set[str] = set()
        for item in reversed(items):
            message = item.message
            if message.role == "tool":
                if item.position <= through and _DROPPED.fullmatch(message.text):
                    gone.add(message.call_id)
                else:
                    kept.append(item)
            elif gone and message.calls:
                calls = tuple(call for call in message.calls if call.id not in gone)
                _put_before(kept, item._replace(message=message._replace(calls=calls)))
                gone.clear()
            else:
                kept.append(item)
        return kept[::-1]


def _put_before(later: list[Item], step: Item) -> None:
    """Add a step to `later`, which is newest first.

    Text that has lost its calls joins the reply after it, since some providers refuse two replies
    in a row.
    """
    text, calls = step.message.text, step.message.calls
    if text and not calls and later and later[-1].message.role == "assistant":
        text = "\n".join(filter(None, [text, later[-1].message.text]))
        message = later[-1].message._replace(text=text)
        later[-1] = later[-1]._replace(message=message, spans=respan((), "assistant", text))
    elif text or calls:
        later.append(step)
