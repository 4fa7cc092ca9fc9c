"""Run Magic Context with no model, and away from the user's store and settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ._environment import throwaway_site
from ._pool import shared_pool

OFFLINE_CONFIG = b'{"embedding": {"provider": "off"}}'  # the default downloads a model
_CHUNK = re.compile(r"^Messages (\d+)-(\d+):", re.MULTILINE)


@contextmanager
def throwaway_home() -> Iterator[Path]:
    """Move the whole process into a temporary home, and stop its sidecars afterwards."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="magic-hermes-") as folder:
        during = throwaway_site(Path(folder).resolve(), OFFLINE_CONFIG).environment()
        try:
            _set_environment(during)
            yield Path(during["HOME"])
        finally:
            shared_pool().close()
            _set_environment(before)


def filler_summary(prompt: str, text: str) -> str | None:
    """Return a summary that upstream accepts, or None if the prompt is not the historian's."""
    if not (chunks := _CHUNK.findall(prompt)):
        return None
    start, end = chunks[-1]
    tiers = "".join(f"<p{tier}>{text}</p{tier}>" for tier in range(1, 5))
    attributes = f'start="{start}" end="{end}" title="{text[:40]}" importance="50"'
    compartment = f"<compartment {attributes}>{tiers}</compartment>"
    return f"<output><compartments>{compartment}</compartments></output>"


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)
