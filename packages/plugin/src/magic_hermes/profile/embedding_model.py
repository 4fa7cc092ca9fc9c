"""What the `embedding_model` setting names: a model from the hub, a folder, or an endpoint."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import magic_hermes_bridge as bridge
from magic_hermes_governor.search import Embedder, ModelUnavailable, open_endpoint, open_folder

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
        """Every profile shares it."""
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


def hub_model(setting: str | None) -> HubModel | None:
    """None if the setting names something that is not fetched."""
    if setting in (None, DEFAULT_MODEL.repository):
        return DEFAULT_MODEL
    return HubModel(setting) if setting and _REPOSITORY.fullmatch(setting) else None


def model_loader(setting: str | None, config: Mapping[str, Any]) -> Callable[[], Embedder] | None:
    """None if search by meaning is switched off, or was never installed."""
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
    """A key goes only to the address beside which it is written."""
    auxiliary = config.get("auxiliary")
    own = auxiliary.get("mc_embedding") if isinstance(auxiliary, Mapping) else None
    for section in (own, config.get("model")):
        if isinstance(section, Mapping) and (url := str(section.get("base_url") or "").strip()):
            return open_endpoint(model, url, str(section.get("api_key") or "").strip())
    raise ModelUnavailable("config.yaml has no auxiliary.mc_embedding.base_url or model.base_url")
