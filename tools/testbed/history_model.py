"""What a session's history should be, by the plainest account of Hermes' commands."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Exchange(NamedTuple):
    prompt: str
    reply: str


@dataclass
class Session:
    id: str = ""
    held: list[Exchange] = field(default_factory=list)
    """Hermes' working list, after those that it has dropped."""
    stored: list[Exchange] = field(default_factory=list)
    """The same in state.db, where the terminal's `/retry` leaves the attempt before."""
    dropped: int = 0
    is_doubled: bool = False
    """Whether Hermes may have stored it twice. Undoing all would then bare the first copy."""
    retried: set[Exchange] = field(default_factory=set)
    standing: list[Exchange] = field(default_factory=list)
    """The working list as the last turn left it."""

    @property
    def history(self) -> list[str]:
        return [text for each in self.held if each not in self.retried for text in each]

    @property
    def reachable(self) -> int:
        """How many turns `/undo` can take back."""
        return max(len(self.held) - max(self.dropped, self.is_doubled), 0)

    def add(self, exchange: Exchange) -> None:
        self.held.append(exchange)
        self.stored.append(exchange)
        self.standing = [*self.held]

    def undo(self, turns: int) -> None:
        del self.held[-turns:], self.stored[-turns:]

    def retry(self, *, stays_stored: bool) -> str:
        """Take the last turn back, and return its prompt."""
        self.retried.add(attempt := self.held.pop())
        # After a resume and `/undo`, the last turn may be an attempt that was retried before.
        self.retried |= {each for each in self.standing if each.prompt == attempt.prompt}
        if not stays_stored:
            self.stored.pop()
        return attempt.prompt

    def branch(self, name: str) -> Session:
        held, retried = self.held, {*self.retried}
        return replace(self, id=name, held=[*held], stored=[*held], retried=retried)

    def compress(self, kept: int) -> None:
        self.dropped, self.stored = len(self.held) - kept, [*self.held]

    def reload(self) -> None:
        self.held = [*self.stored]
