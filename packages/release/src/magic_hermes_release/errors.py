"""The one error that the command line reports without a traceback."""

from collections.abc import Iterable


class ReleaseError(Exception):
    """A refusal or a failed step. The message names the cause and, where there is one, the fix."""


def listing(heading: str, items: Iterable[str]) -> str:
    return "\n  ".join([f"{heading}:", *items])
