"""Where automatic work fails open: what Hermes calls unasked never raises into Hermes."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("magic_hermes")


@contextmanager
def failing_open(work: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("magic-hermes: %s failed: %s\n%s", work, describe(error), frames)


def describe(error: BaseException) -> str:
    """Our own errors are written to be shown. Another's may quote a message or a key."""
    ours = type(error).__module__.startswith("magic_hermes")
    return str(error) if ours else type(error).__name__
