"""Upstream's latest render, laid over the host's messages."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import Slot
from magic_hermes_governor.memory import MemoryStore
from magic_hermes_governor.message import Item, Message
from magic_hermes_governor.transcript import History
from magic_hermes_store import StoreError

from .auto_search import current_part
from .pi_messages import MessageEdit, from_pi
from .screening import MemoryScreen

INJECTED_MEMORIES = Slot("injected memories", "")
_MEMORY_BLOCK = re.compile(
    r"<(project-memory|(?:new-)?user-profile|new-memories|memory-updates)\b.*?</\1>", re.DOTALL
)


class RenderedHistory:
    def __init__(self, context: ConversationContext, open_store: Callable[[], MemoryStore]) -> None:
        self._context, self._open_store = context, open_store
        self.render: bridge.Render | None = None
        self._host_prompt = ""
        self._covers = ""
        self._edits: dict[str, tuple[bridge.RenderedMessage, MessageEdit]] = {}
        self._made: list[tuple[bridge.RenderedMessage, Message]] = []

    def update(self, render: bridge.Render, host_prompt: str, history: History) -> None:
        self.render, self._host_prompt = render, host_prompt
        self._covers = history.entries[-1].ref if history.entries else ""
        known = {id(source): message for source, message in self._made}
        self._made = [
            (each, known.get(id(each)) or self._screened(from_pi(each.message)))
            for each in render.messages
            if each.entry_id is None
        ]

    def has_new_summary(self, render: bridge.Render) -> bool:
        shown_before = self.render.messages[:2] if self.render else ()
        return render.summarised_through is not None and render.messages[:2] != shown_before

    def is_usable(self, ordinals: Mapping[str, int]) -> bool:
        """Tell whether there is a render that no rewind has reached into."""
        return self.render is not None and self._covers in ordinals

    def system(self, host_prompt: str) -> str:
        assert self.render
        if host_prompt == self._host_prompt:
            return self.render.system_prompt
        # The sidecar is down, or another agent is asking. Only the guidance carries over.
        ours = self.render.system_prompt
        guidance = ours[len(self._host_prompt) :] if ours.startswith(self._host_prompt) else ""
        return host_prompt + guidance

    def items(self, history: History, ordinals: Mapping[str, int]) -> list[Item]:
        """Return the rendered messages, followed by whatever has been said since."""
        assert self.render
        covered = ordinals[self._covers]
        shown = [ordinals[each.entry_id] for each in self.render.messages if each.entry_id]
        latest_user = _latest_user(history)
        hosts: dict[int, list[Item]] = defaultdict(list)
        for item in history.items(after=max(min(*shown, latest_user, covered + 1) - 1, 0)):
            hosts[item.position].append(item)
        items = [*hosts[0], *self._rendered(history, ordinals, hosts, latest_user)]
        if 0 < latest_user <= covered and latest_user not in shown:
            # Upstream can summarise the start of a very long turn. The request must stay.
            later = next((n for n, i in enumerate(items) if i.position > latest_user), len(items))
            items[later:later] = hosts[latest_user]
        return items + [item for n in sorted(hosts) if n > covered for item in hosts[n]]

    def first_shown(self, ordinals: Mapping[str, int]) -> int:
        assert self.render
        return next((ordinals[each.entry_id] for each in self.render.messages if each.entry_id), 0)

    def dropped_through(self, history: History, ordinals: Mapping[str, int]) -> tuple[int, int]:
        """Return the last ordinal whose words are missing, and the last whose tool output is.

        An assistant's message does not count if it went with its calls, or was empty.
        """
        first, output = self.first_shown(ordinals), 0
        for ordinal in range(ordinals[self._covers], first - 1, -1) if first else ():
            entry = history.entries[ordinal - 1]
            _, edit = self._edits.get(entry.ref, (None, None))
            if not (edit.loses_text if edit else entry.role != "assistant"):
                continue
            if entry.role != "tool" or entry.has_own_words:
                return ordinal, output
            output = output or ordinal
        return max(first - 1, 0), output

    def memories(self) -> str:
        texts = (message.text for _, message in self._made[:2])
        return "\n".join(block[0] for text in texts for block in _MEMORY_BLOCK.finditer(text))

    def screened_hint(self, hint: str) -> str:
        memories = []
        with logged("reading the memories", StoreError):
            memories = [m.content for m in self._open_store().active() if not m.is_observation]
        return self._masked(current_part(hint, memories))

    def _screened(self, message: Message) -> Message:
        """Mask the injected memories, and remove the user profile unless the owner is reading."""

        screen = MemoryScreen(self._context.messages, self._open_store())

        def shown(block: re.Match[str]) -> str:
            if "user-profile" in block[1] and not self._context.viewer.is_owner:
                return ""
            return screen.block(block[0])

        return message._replace(text=_MEMORY_BLOCK.sub(shown, message.text))

    def _masked(self, text: str) -> str:
        return self._context.messages.shown(text)

    def _rendered(
        self,
        history: History,
        ordinals: Mapping[str, int],
        hosts: Mapping[int, list[Item]],
        latest_user: int,
    ) -> list[Item]:
        assert self.render
        items: list[Item] = []
        made = (message for _, message in self._made)
        known, self._edits, position = self._edits, {}, 0
        for each in self.render.messages:
            if each.entry_id is None:
                items.append(Item(next(made), position))
                continue
            position = ordinals[each.entry_id]
            source, edit = known.get(each.entry_id, (None, None))
            if edit is None or source is not each:
                original = self._context.transcript.as_sent(history.entries[position - 1])
                edit = MessageEdit(original, from_pi(each.message), self.screened_hint)
            self._edits[each.entry_id] = (each, edit)
            is_wanted = edit.keeps_text or position != latest_user
            items += [
                edit.apply(item) if item.ref and is_wanted else item for item in hosts[position]
            ]
        return items


def _latest_user(history: History) -> int:
    entries = history.entries
    return next((n for n in range(len(entries), 0, -1) if entries[n - 1].role == "user"), 0)
