"""Open an embedding model without importing its libraries too early."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..errors import ModelUnavailable
from ..model import Embedder

TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
"""Where a model may keep them. The first that exists is used."""


def open_folder(folder: Path, fix: str, checksums: dict[str, str] | None = None) -> Embedder:
    """Open an ONNX model. It is named by its files' checksum, as other files make other vectors."""
    from .semantic.onnx_model import OnnxModel

    weights = next((name for name in WEIGHTS if (folder / name).is_file()), WEIGHTS[1])
    try:
        found = {name: checksum(folder / name) for name in (weights, TOKENIZER)}
    except OSError as error:
        raise ModelUnavailable(f"{error.filename}: {error.strerror}; {fix}") from error
    if checksums and found != checksums:
        raise ModelUnavailable(f"the model in {folder} is damaged; {fix}")
    name = "+".join(digest[:12] for digest in found.values())
    return OnnxModel(name, folder / weights, folder / TOKENIZER)


def open_endpoint(model: str, base_url: str, api_key: str) -> Embedder:
    from .semantic.endpoint import EndpointModel

    return EndpointModel(model, base_url, api_key)


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
