"""Decide how one Hermes home is searched: in which time zone, and with which embedding model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import magic_hermes_bridge as bridge
from magic_hermes_governor.search import (
    BackgroundIndexer,
    Embedder,
    Meaning,
    ModelUnavailable,
    SearchOptions,
    open_endpoint,
    open_folder,
)

from .config_file import read_config
from .errors import SetupError
from .home import journal_path
from .settings import Settings

_ENDPOINT = "hermes:"
_OFF = ("none", "off", "false")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FETCH_IT = "run `magic-hermes install --semantic`"


class HubModel(NamedTuple):
    repository: str
    revision: str = "main"
    checksums: dict[str, str] | None = None

    @property
    def folder(self) -> Path:
        """Return the model's folder, which every profile shares."""
        return bridge.data_root() / "models" / self.repository


DEFAULT_MODEL = HubModel(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
)


def search_options(
    home: Path, settings: Settings, notify: Callable[[str], None], *, live: bool
) -> SearchOptions:
    """Set search up. A `live` process indexes in the background and never waits for the model."""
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


def hub_model(setting: str | None) -> HubModel | None:
    """Return the model to download, or None if the setting names something else."""
    if setting in (None, DEFAULT_MODEL.repository):
        return DEFAULT_MODEL
    return HubModel(setting) if setting and _REPOSITORY.fullmatch(setting) else None


def model_loader(setting: str | None, config: Mapping[str, Any]) -> Callable[[], Embedder] | None:
    """Return a function that loads the model, or None if search by meaning is off."""
    if setting is None:
        setting = DEFAULT_MODEL.repository if DEFAULT_MODEL.folder.exists() else _OFF[0]
    if setting.lower() in _OFF:
        return None
    if setting.startswith(_ENDPOINT):
        return partial(_hermes_endpoint, setting.removeprefix(_ENDPOINT).strip(), config)
    if model := hub_model(setting):
        return partial(open_folder, model.folder, _FETCH_IT, model.checksums)
    return partial(_own_folder, setting)


def _own_folder(setting: str) -> Embedder:
    fix = f"embedding_model takes OWNER/NAME, a folder's full path, {_ENDPOINT}MODEL or none"
    if not setting.startswith(("/", "~/")) and not Path(setting).is_absolute():
        raise ModelUnavailable(f"{fix}, not {setting!r}")
    return open_folder(Path(setting).expanduser(), fix)


def _hermes_endpoint(model: str, config: Mapping[str, Any]) -> Embedder:
    """Open the endpoint in Hermes' config. A key goes only to the address beside it."""
    auxiliary = config.get("auxiliary")
    own = auxiliary.get("mc_embedding") if isinstance(auxiliary, Mapping) else None
    for section in (own, config.get("model")):
        if isinstance(section, Mapping) and (url := str(section.get("base_url") or "").strip()):
            return open_endpoint(model, url, str(section.get("api_key") or "").strip())
    raise ModelUnavailable("config.yaml has no auxiliary.mc_embedding.base_url or model.base_url")
