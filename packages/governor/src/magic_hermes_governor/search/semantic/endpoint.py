"""A model behind an OpenAI-style `/embeddings` endpoint."""

from __future__ import annotations

import json
from collections.abc import Sequence
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from ...errors import ModelUnavailable

_URGENT_SECONDS = 1.0
_PATIENT_SECONDS = 60.0


class EndpointModel:
    def __init__(self, model: str, base_url: str, api_key: str) -> None:
        self.name = f"{model} at {urlsplit(base_url).netloc.rpartition('@')[2]}"
        self._model, self._api_key = model, api_key
        self._url = f"{base_url.rstrip('/')}/embeddings"

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> list[Sequence[float]]:
        body = json.dumps({"model": self._model, "input": list(texts)}).encode()
        try:
            request = Request(self._url, body, {"Content-Type": "application/json"})
            if self._api_key:
                request.add_unredirected_header("Authorization", f"Bearer {self._api_key}")
            with urlopen(request, timeout=_URGENT_SECONDS if urgent else _PATIENT_SECONDS) as reply:
                rows = sorted(json.load(reply)["data"], key=lambda row: row.get("index", 0))
            pairs = zip(texts, rows, strict=True)
            return [[float(number) for number in row["embedding"]] for _, row in pairs]
        except HTTPError as error:
            raise ModelUnavailable(f"{self.name} answered with status {error.code}") from error
        except (OSError, HTTPException) as error:
            raise ModelUnavailable(f"{self.name} does not answer") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelUnavailable(f"{self.name} answered without embeddings") from error
