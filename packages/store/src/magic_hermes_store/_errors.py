"""The one error that the toolkit raises."""

from typing import Literal

Kind = Literal[
    "missing",
    "locked",
    "read_only",
    "damaged",
    "not_a_store",
    "io",
    "exists",
    "contract",
    "upstream",
    "held",
    "blocked",
    "ahead",
]


class StoreError(Exception):
    """The message is one line, for users. `kind` is for programs."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    @property
    def is_refusal(self) -> bool:
        """Nothing is broken: going on would have been unsafe."""
        return self.kind in ("held", "blocked", "ahead")
