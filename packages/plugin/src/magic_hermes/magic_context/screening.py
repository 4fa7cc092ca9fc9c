"""Screen the memories that upstream shows to the model, and those that its own agents write.

Upstream chooses which memories to show. We give each the journal's number, set observations apart
from the user's rules, and leave out what Hermes' scan matches.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape, unescape
from typing import Any

from magic_hermes_governor.conversation import ConversationContext
from magic_hermes_governor.errors import ToolError
from magic_hermes_governor.fail_open import logged
from magic_hermes_governor.journal import INSISTED, Fact, Messages
from magic_hermes_governor.lessons import Proposal, change_of, hold
from magic_hermes_governor.memory import (
    ABOUT_OBSERVATIONS,
    CATEGORIES,
    Evidence,
    MemoryStore,
    Wording,
    refuse_credential,
    refuse_threat,
)
from magic_hermes_governor.tools import Arguments
from magic_hermes_store import StoreError

from .memory_mirror import memories_by_row
from .memory_writer import REVIVAL_MARK

# Upstream escapes < in a memory, so one of several lines runs to the next entry or tag.
_ENTRY = re.compile(r"^#(\d+)( \[[^\n]*?\])?: ([^<]*?)\n(?=#\d+[ :]|<)|^([^<\n].*)\n", re.MULTILINE)
_PROFILE_LINE = re.compile(r"^- ([^<]*?)\n(?=- |<)", re.MULTILINE)
_UPDATE = re.compile(r'(<updated id="(\d+)">)([^<]*)')
_ROW_ID = re.compile(r'( (?:id|by)=")(\d+)"')
_EMPTY_GROUP = re.compile(r"^<(\w+)>\n</\1>\n", re.MULTILINE)
_HIT = re.compile(
    r"^(\[\d+\] \[memory\] .*?)id=(\d+) category=(\w+)(.*)\n((?s:.*?))(?=\n\n\[\d+\] \[|\Z)",
    re.MULTILINE,
)
_GROUP = re.compile(rf"<({'|'.join(CATEGORIES)})>.*?</\1>", re.DOTALL)
_FACT = re.compile(r"^[^\S\n]*\*\s*([^<\n]+)", re.MULTILINE)
_LEARNING = re.compile(r"<learning\b([^>]*)>(.*?)</learning>", re.DOTALL | re.IGNORECASE)
_CATEGORY = re.compile(r'category\s*=\s*"(\w+)"')
_VERDICT = re.compile(
    r'<(?P<action>update|archive)\b(?P<attributes>[^>]*?\bid\s*=\s*"(?P<row>\d+)"[^>]*?)'
    r"(?:/>|>(?:(?P<text>(?:(?!<update|<archive).)*?)</(?P=action)>)?)",
    re.DOTALL,
)
_USER_OBSERVATIONS = re.compile(r"<user_observations>.*?</user_observations>", re.DOTALL)
_WITHHELD = "(withheld by Hermes' scan for prompt injection)"
_CHANGING = ("write", "update", "merge", "archive")


class MemoryScreen:
    """Rewrites upstream's text about memories for one viewer."""

    def __init__(self, messages: Messages, store: MemoryStore) -> None:
        self._messages, self._store = messages, store

    def block(self, text: str) -> str:
        """Screen one of the blocks at the head of a request."""
        if text.startswith("<memory-updates"):
            return _ROW_ID.sub(self._renumbered, _UPDATE.sub(self._updated, text))
        if "user-profile" in text.partition(">")[0]:
            return _PROFILE_LINE.sub(lambda line: self._line("- ", line[1], None), text)
        for memory in self._by_row.values():
            if "\n#" in memory.content:  # or one of its lines would pass for another memory
                text = text.replace(_escaped(memory.content), _escaped(_flat(memory.content)))
        observations: list[str] = []

        def entry(found: re.Match[str]) -> str:
            if found[4]:  # another series may word its lines otherwise
                return self._line("", found[4], None)
            memory = self._by_row.get(int(found[1]))
            if not (memory and memory.is_observation):
                name = f"#{memory.id}" if memory else "-"  # another project's has no number here
                author = _escaped(f"(from {memory.said_by}) ") if memory and memory.said_by else ""
                return self._line(f"{name}{found[2] or ''}: {author}", found[3], memory)
            source = _escaped(f"(noted {memory.basis})")
            observations.append(self._line(f"#{memory.id}: {source} ", found[3], memory))
            return ""

        body, _, closing = _EMPTY_GROUP.sub("", _ENTRY.sub(entry, text)).rpartition("\n")
        if any(observations):
            body += (
                f"\n<OBSERVATIONS>\n{ABOUT_OBSERVATIONS}\n{''.join(observations)}</OBSERVATIONS>"
            )
        return f"{body}\n{closing}" if body else closing

    def hits(self, text: str) -> str:
        """Screen the answer of upstream's search."""

        def hit(found: re.Match[str]) -> str:
            memory = self._by_row.get(int(found[2]))
            about = f"id={memory.id} category={found[3]}" if memory else f"category={found[3]}"
            if memory and memory.is_observation:
                about = f"id={memory.id} observation, noted {memory.basis};"
            words = _WITHHELD if self._is_threat(found[5]) else found[5]
            return f"{found[1]}{about}{found[4]}\n{words}"

        return _HIT.sub(hit, text)

    @cached_property
    def _by_row(self) -> dict[int, Fact]:
        with logged("mirroring memories", StoreError):
            self._store.all()  # which brings the mirror up to date
        return memories_by_row(self._messages.journal, self._store.viewer.learning.key)

    def _line(self, start: str, text: str, memory: Fact | None) -> str:
        if self._is_threat(text):
            return ""
        is_insisted = memory and memory.basis == INSISTED and _escaped(memory.content) == text
        return f"{start}{text if is_insisted else self._messages.shown(text)}\n"

    def _updated(self, found: re.Match[str]) -> str:
        memory = self._by_row.get(int(found[2]))
        remark = f"(observation, noted {memory.basis}) " if memory and memory.is_observation else ""
        return found[1] + (self._line(_escaped(remark), found[3], memory)[:-1] or _WITHHELD)

    def _renumbered(self, found: re.Match[str]) -> str:
        memory = self._by_row.get(int(found[2]))
        return f'{found[1]}{memory.id if memory else ""}"'

    def _is_threat(self, text: str) -> bool:
        return bool(self._store.host.threat_in(unescape(text).replace(REVIVAL_MARK, "")))


class AgentGuard:
    """Puts what the historian and the Dreamer would save through the guards of any other save."""

    def __init__(self, context: ConversationContext) -> None:
        self._context, self._host = context, context.options.memory_host

    def check_call(self, name: str, given: Mapping[str, Any]) -> None:
        """Raise `ToolError` with the agent's answer if its call must not reach upstream."""
        arguments = Arguments(given)
        if name == "ctx_note":
            refuse_credential(arguments.text("content"), self._context.messages)
        elif name == "ctx_memory" and (action := arguments.text("action")) in _CHANGING:
            rows = [] if action == "write" else arguments.numbers("ids")
            text = "" if action == "archive" else arguments.text("content", required=True)
            self._check(text, arguments.text("category").upper(), rows)

    def screened(self, answer: str) -> str:
        """Take out of an agent's answer the changes that upstream may not make, or not yet."""

        def facts(group: re.Match[str]) -> str:
            return _FACT.sub(lambda f: f[0] if self._passes(f[1], group[1]) else "", group[0])

        def learning(found: re.Match[str]) -> str:
            category = _CATEGORY.search(found[1])  # one without is about the user
            if not category:
                return "" if self._host.needs_approval() else found[0]
            return found[0] if self._passes(found[2], category[1]) else ""

        def verdict(found: re.Match[str]) -> str:
            text = (found["text"] or "").strip() if found["action"] == "update" else ""
            is_change = bool(text) or found["action"] == "archive"
            if is_change and not self._passes(text, "", [int(found["row"])]):
                return f"<verified{found['attributes']}/>"  # upstream wants a verdict on each
            return found[0]

        answer = _VERDICT.sub(verdict, _LEARNING.sub(learning, _GROUP.sub(facts, answer)))
        # Upstream makes its user profile of these, which nobody could review. A later series may
        # also escape the bridge's own check that they are the owner's.
        if self._host.needs_approval() or not self._context.viewer.is_owner:
            return _USER_OBSERVATIONS.sub("", answer)
        return answer

    def _passes(self, escaped: str, category: str, rows: Sequence[int] = ()) -> bool:
        try:
            self._check(unescape(escaped.strip()), category, rows)
        except _Held:
            return False
        except ToolError as refusal:
            self._context.log("error", {"error": f"a memory of Magic Context's: {refusal}"})
            return False
        return True

    def _check(self, text: str, category: str, rows: Sequence[int]) -> None:
        """Raise unless `text` may take the place of these rows now. Either may be empty."""
        context = self._context
        refuse_credential(text, context.messages)
        refuse_threat(self._host, text)
        if not self._host.needs_approval():
            return
        journal, scope = context.transcript.journal, context.viewer.learning.key
        known = memories_by_row(journal, scope)
        if not known.keys() >= set(rows) or not (rows or category in CATEGORIES):
            raise ToolError("nothing was changed: that cannot be put up for review")
        if rows:
            wording = Wording(text, category if category in CATEGORIES else "")
            hold(journal, scope, change_of(wording, [known[row] for row in rows]))
        else:
            basis = Evidence(context.messages, context.transcript.id).basis_of(text)
            hold(journal, scope, Proposal("memory", text, category=category, basis=basis))
        context.notify("Magic Context has changes to memories that await /ctx-review")
        raise _Held("this change now waits for the user's review; do not repeat it")


class _Held(ToolError):
    pass


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _flat(text: str) -> str:
    return " ".join(text.split())
