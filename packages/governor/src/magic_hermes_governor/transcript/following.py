"""The branch that results from following the host's list."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..journal.records import Entry
from ..message import Message
from .alignment import NEW


@dataclass
class Follower:
    old: list[Entry]
    messages: Sequence[Message]
    matches: list[int]
    """Indexes in the old branch. `branch` makes them indexes in the new one."""
    start: int
    inexact: Collection[str]
    store: Callable[[int, Entry | None], Entry]
    """Keep the exact form of the message at this index, as that entry or a new one."""
    alike: Callable[[Message], Sequence[Entry]]
    """The entries with this content that the conversation has ever had."""

    def branch(self, *, opens_turn: bool) -> list[Entry]:
        old, matches, settled = self.old, self.matches, self._settled()
        passed = max(matches[settled - 1] + 1 if settled else 0, self.start)
        branch = old[:passed]
        last_known = last_matched(matches)
        past_until = len(matches) - 1 if opens_turn else last_known
        taken = {entry.ref for entry in old} if NEW in matches else set()
        for at in range(settled, len(matches)):
            if (match := matches[at]) >= 0:
                # What the host dropped from between two messages keeps its place.
                branch += old[passed : match + 1]
                passed = match + 1
                if old[match].ref in self.inexact:
                    branch[-1] = self.store(at, old[match])
            elif match == NEW:
                if at > last_known and not opens_turn:
                    branch += old[passed:]
                    passed = len(old)
                    if self.messages[at].role == "user":  # of a turn that we did not see open
                        past_until = len(matches)
                revived = self._revived(at, taken) if at < past_until else None
                branch.append(revived or self.store(at, None))
            else:
                continue
            matches[at] = len(branch) - 1
        return branch if opens_turn else branch + old[passed:]

    def _settled(self) -> int:
        """How many of the host's messages the journal has already, exact and in their places."""
        matches, waiting = self.matches, set(self.inexact)
        settled = matches.index(NEW) if NEW in matches else len(matches)
        for at in range(len(self.old) - 1, self.start - 1, -1):
            if not waiting:
                break
            if self.old[at].ref in waiting:
                waiting.remove(self.old[at].ref)
                settled = min(settled, matches.index(at)) if at in matches else settled
        return last_matched(matches[:settled]) + 1

    def _revived(self, at: int, taken: set[str]) -> Entry | None:
        """The entry that this message had before a rewind, or in another process."""
        for entry in self.alike(self.messages[at]):
            if entry.ref not in taken:
                taken.add(entry.ref)
                return entry
        return None


def last_matched(matches: Sequence[int]) -> int:
    """The index of the last message that the branch holds, or -1."""
    return next((at for at in reversed(range(len(matches))) if matches[at] >= 0), -1)
