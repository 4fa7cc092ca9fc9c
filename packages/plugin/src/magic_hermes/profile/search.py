"""How one Hermes home is searched: in which time zone, and with which model."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from magic_hermes_governor.search import BackgroundIndexer, Meaning, SearchOptions

from .config_file import read_config
from .embedding_model import model_loader
from .errors import SetupError
from .home import journal_path
from .settings import Settings


def search_options(
    home: Path, settings: Settings, notify: Callable[[str], None], *, live: bool
) -> SearchOptions:
    """A `live` process indexes in the background, and never waits for the model."""
    try:
        config = read_config(home)
    except SetupError:
        config = {}  # Hermes carries on with its defaults too, and says why
    loader = model_loader(settings.embedding_model, config)
    meaning = Meaning(loader, waits=not live) if loader else None
    if live:
        BackgroundIndexer(journal_path(home), meaning).start()
    return SearchOptions(_zone(config, notify), meaning)


def _zone(config: Mapping[str, Any], notify: Callable[[str], None]) -> tzinfo | None:
    name = os.environ.get("HERMES_TIMEZONE", "").strip() or str(config.get("timezone") or "")
    try:
        return ZoneInfo(name.strip()) if name.strip() else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        notify(f"the time zone {name!r} is unknown, so dates are in this machine's")
        return None
