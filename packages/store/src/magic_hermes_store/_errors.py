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
    """A failure, with a one-line message for users and a `kind` for programs."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    @property
    def is_refusal(self) -> bool:
        """Tell whether the command stopped for safety, with nothing broken."""
        return self.kind in ("held", "blocked", "ahead")
