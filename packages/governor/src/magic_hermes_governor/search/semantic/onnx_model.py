"""A sentence-transformers model in ONNX form, run on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from ...errors import ModelUnavailable

_MOST_TOKENS = 256
_ERRORS_ONLY = 3


class OnnxModel:
    def __init__(self, name: str, weights: Path, tokenizer: Path) -> None:
        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it works beside a conversation
        options.log_severity_level = _ERRORS_ONLY
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = onnxruntime.InferenceSession(
                str(weights), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a narrower base class
            raise ModelUnavailable(f"the model in {tokenizer.parent} cannot be loaded") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> list[Sequence[float]]:
        # One at a time: a quantised model's output depends on what else is in the batch.
        try:
            return [self._vector(text) for text in texts]
        except Exception as error:
            raise ModelUnavailable(f"{self.name} is not a model that embeds text") from error

    def _vector(self, text: str) -> Sequence[float]:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        [tokens] = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        mean: list[float] = np.atleast_2d(tokens).mean(axis=0).tolist()
        return mean
