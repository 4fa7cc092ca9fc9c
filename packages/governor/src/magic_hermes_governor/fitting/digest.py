"""What stands in for folded messages: all that the model must go on obeying and working from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..message import Item, Message, ToolCall
from ..tokens import text_tokens


@dataclass(frozen=True)
class Digest:
    text: str = ""
    files: tuple[tuple[str, str], ...] = ()
    """The arguments of a read, and its result."""
    made_at: int = 0
    """How long the conversation was."""
    anchor: str = ""
    """The ref of its last message. A digest leaves out what the messages up to that one show."""
    absent_folders: tuple[str, ...] = ()
    """Those whose instructions it leaves out. A call that reaches into one brings them back."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Digest:
        files, folders = tuple(map(tuple, stored["files"])), tuple(stored["absent_folders"])
        return cls(**{**stored, "files": files, "absent_folders": folders})

    @cached_property
    def file_tokens(self) -> int:
        return sum(text_tokens(text) for _, text in self.files)

    def items(self, *, before_user: bool) -> list[Item]:
        """A file comes as a tool's result, where its text cannot pass for the user's."""
        messages = [Message("user", self.text)] if self.text else []
        for number, (arguments, text) in enumerate(self.files):
            call = ToolCall(f"kept{number:05}", "read_file", arguments)
            messages += [
                Message("assistant", calls=(call,)),
                Message("tool", text, call_id=call.id),
            ]
        if self.files and before_user:  # some providers refuse a prompt right after a result
            messages.append(Message("assistant", "I have these files in view."))
        return [Item(message) for message in messages]
