"""Where automatic work fails open: what the host calls unasked never raises into the host."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import describe

logger = logging.getLogger("magic_hermes")


@contextmanager
def failing_open(work: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.warning("magic-hermes: %s failed: %s\n%s", work, describe(error), frames)


@contextmanager
def logged(work: str, *errors: type[Exception], is_routine: bool = False) -> Iterator[None]:
    """Suppress the expected `errors`, and log that `work` failed. A routine one is no warning."""
    try:
        yield
    except errors as error:
        level = logging.DEBUG if is_routine else logging.WARNING
        logger.log(level, "magic-hermes: %s failed: %s", work, describe(error))
