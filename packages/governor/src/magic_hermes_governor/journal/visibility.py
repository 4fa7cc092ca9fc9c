"""What one caller may see of the journal."""

from __future__ import annotations

from dataclasses import dataclass

from .database import Journal


@dataclass(frozen=True)
class Visibility:
    """Its own conversation, and what the same user said in the same scope and did not delete."""

    journal: Journal
    scope: str
    conversation: str = ""
    owner: str = ""
    other_conversations: bool = True

    def condition(self) -> tuple[str, list[object]]:
        """SQL over `messages m` and `branches b`, with its parameters."""
        if not self.other_conversations:
            return "b.conversation = ?", [self.conversation]
        return (
            "(b.conversation = ? OR m.scope = ?"
            " AND (SELECT owner FROM conversations WHERE id = b.conversation) = ?"
            " AND b.conversation NOT IN (SELECT conversation FROM hosted WHERE deleted))",
            [self.conversation, self.scope, self.owner],
        )
