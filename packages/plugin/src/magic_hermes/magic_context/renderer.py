"""Ask upstream for the next request. While it cannot answer, its last render is extended."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext, RenderInput
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.fitting import Draft, Fitted, Receipt, size
from magic_hermes_governor.journal import Slot
from magic_hermes_governor.message import Item
from magic_hermes_governor.secrets import mask
from magic_hermes_store import StoreError

from .auto_reduce import AutoReduce
from .conversation_memory import ConversationMemory
from .rendered import INJECTED_MEMORIES, RenderedHistory
from .session import UpstreamSession

RENDER_SECONDS = 20
LONG_HISTORY = 1_000  # messages; upstream takes about three seconds to read so many
_AFTER_READING_SECONDS = 5  # upstream goes on to index them, and answers nobody meanwhile
_NEARLY_FULL = 0.95

_LEFT_AT: Slot[int | None] = Slot("left to the governor at", None)
"""The first message that upstream showed when it failed to shrink the history on request."""


class UpstreamRenderer:
    def __init__(
        self,
        context: ConversationContext,
        upstream: UpstreamSession,
        memory: ConversationMemory,
    ) -> None:
        self._context, self._upstream, self._entries = context, upstream, upstream.entries
        self._memory = memory
        self._auto_reduce = AutoReduce(context, upstream)
        self._cause = ""
        self._is_first, self._has_read_ahead = True, False
        self.rendered = RenderedHistory(context, memory.open_store)

    def draft(self, request: RenderInput) -> Draft:
        if self._entries.current() and not request.is_replay and self._upstream.is_responsive:
            try:
                with self._upstream.automatically():
                    return self._fresh_draft(request)
            except bridge.BridgeError as error:
                self._context.log("error", {"error": mask(str(error))})
                self._context.notify(f"{error} The conversation goes on, kept inside the window.")
        return self._draft(request)

    def forget(self) -> None:
        self.rendered = RenderedHistory(self._context, self._memory.open_store)

    def leave_to_governor(self) -> None:
        """Have the governor fold as it does alone, until upstream has summarised more."""
        if self.rendered.is_usable(self._entries.ordinals):
            first = self.rendered.first_shown(self._entries.ordinals)
            self._context.transcript.set_state(_LEFT_AT, first)

    def take_cause(self) -> str:
        """Return and clear the cause of the last break in the cache, if we caused it."""
        cause, self._cause = self._cause, ""
        return cause

    def _fresh_draft(self, request: RenderInput) -> Draft:
        if self._is_first and self._has_long_unread_history():
            self._upstream.call(
                lambda s, b: s.read_ahead(b, request.system, timeout=RENDER_SECONDS)
            )
            self._is_first, self._has_read_ahead = False, True
            self._context.notify("Magic Context is reading the earlier messages in the background")
            return self._draft(request)
        self._is_first = False
        if self._context.transcript.entries[-1].role == "user":
            self._memory.carry_over()
        # Output is dropped first if its tags are known, or upstream would act on the old size.
        if not (knows_tags := self.rendered.is_usable(self._entries.ordinals)):
            self._refresh(request, self._pressure())
        draft = self._draft(request)
        if self._auto_reduce.apply(draft):
            self._cause = "auto_reduce"
            self._refresh(request, self._auto_reduce.pressure(self._summarised()))
            self._auto_reduce.clear_backlog(self._summarised())
        elif knows_tags:
            self._refresh(request, self._pressure())
        else:
            return draft
        return self._draft(request)

    def _draft(self, request: RenderInput) -> Draft:
        rendered, ordinals = self.rendered, self._entries.ordinals
        if not rendered.is_usable(ordinals):
            items = request.history.items(after=self._context.governor.needs_after)
            return Draft(request.system, items, numbered=False)
        left_at = self._context.transcript.state(_LEFT_AT)
        items = self._auto_reduce.without_placeholders(rendered.items(request.history, ordinals))
        words, output = rendered.dropped_through(request.history, ordinals)
        return Draft(
            rendered.system(request.system) if request.has_tools else request.system,
            items,
            managed=left_at is None or left_at != rendered.first_shown(ordinals),
            crowded_at=self._auto_reduce.crowded_at,
            numbered=False,
            dropped_through=words,
            output_dropped_through=output,
        )

    def _refresh(self, request: RenderInput, tokens: int | None) -> None:
        self.rendered.update(self._render(request.system, tokens), request.system, request.history)
        self._context.transcript.set_state(INJECTED_MEMORIES, self.rendered.memories())

    def _summarised(self) -> int:
        assert self.rendered.render
        return self._entries.ordinals.get(self.rendered.render.summarised_through or "", 0)

    def _pressure(self) -> int | None:
        """Return the size to tell upstream of, or None to let it go by the reported usage.

        From usage alone it learns of a full window a request late, and not at all of what the
        governor has trimmed.
        """
        budget, expected = self._context.budget, self._entries.expected_tokens()
        is_full = expected > _NEARLY_FULL * (budget.window - budget.reply)
        return expected if is_full or self._entries.was_trimmed else None

    def _render(self, system: str, tokens: int | None) -> bridge.Render:
        seconds = _AFTER_READING_SECONDS if self._has_read_ahead else RENDER_SECONDS

        def render() -> bridge.Render:
            return self._upstream.call(
                lambda s, branch: s.render(branch, system, tokens=tokens, timeout=seconds)
            )

        # Upstream removes the messages under a summary one pass after it first shows it. Sending
        # both passes would cost the provider's cache twice.
        first = render()
        return render() if self.rendered.has_new_summary(first) else first

    def _has_long_unread_history(self) -> bool:
        if (count := len(self._entries.ordinals)) > LONG_HISTORY:
            with logged("reading Magic Context's progress", StoreError):
                return count - self._upstream.read_through() > LONG_HISTORY
        return False


class Receipts:
    def __init__(self, context: ConversationContext) -> None:
        self._context = context
        self._sent: list[Item] = []

    def account_for(self, sent: Fitted, cause: str) -> None:
        """Record a fold if this request changed the last one. `cause` is set if we caused it."""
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
