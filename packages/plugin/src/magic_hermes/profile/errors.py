"""The error that setting up raises."""

from __future__ import annotations


class SetupError(Exception):
    """A fault in the set-up. `reason` tells the user what is wrong, and `fix` what to do."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(f"{reason} {fix}".strip())
        self.reason = reason
        self.fix = fix
