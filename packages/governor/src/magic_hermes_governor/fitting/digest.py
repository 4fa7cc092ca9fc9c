"""What stands in for folded messages: all that the model must go on obeying and working from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Digest:
    text: str = ""
    made_at: int = 0
    """How long the conversation was."""
    anchor: str = ""
    """The ref of its last message. A digest leaves out what the messages up to that one show."""
    absent_folders: tuple[str, ...] = ()
    """Those whose instructions it leaves out. A call that reaches into one brings them back."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Digest:
        known = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        return cls(**{**known, "absent_folders": tuple(stored["absent_folders"])})
