"""The error that setting up raises."""

from __future__ import annotations


class SetupError(Exception):
    """`reason` says what is wrong and `fix` what to do about it. Both are for users."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(f"{reason} {fix}".strip())
        self.reason = reason
        self.fix = fix
