"""What a provider's error says about the request."""

from __future__ import annotations

from typing import Any

from magic_hermes_governor.providers import Refusal, read_refusal

RETRYING = {
    "window": "magic-hermes folded more history, and is trying again",
    "reply": "magic-hermes asked for a shorter reply, and is trying again",
    "bytes": "the provider refused the request's size; magic-hermes is trying again",
    "images": "magic-hermes left out older pictures, and is trying again",
    "thinking": "magic-hermes left out earlier reasoning, and is trying again",
    "roles": "magic-hermes put the turns in strict order, and is trying again",
}
"""In words that Hermes' classifier does not know, so that it simply retries."""


def refusal_in(error: BaseException) -> Refusal | None:
    # With no sizes to go by, Hermes' classifier believes only the provider's words.
    verdict = _classify(error)
    if verdict.reason.value in ("image_too_large", "rate_limit", "billing"):
        return None  # Hermes shrinks the image, waits, or tries another key
    status = 413 if verdict.reason.value == "payload_too_large" else verdict.status_code
    words = f"{error} {getattr(error, 'body', None) or ''}"
    return read_refusal(status, words, sounds_full=verdict.reason.value == "context_overflow")


def mistaken_for_overflow(error: BaseException, messages: int, tokens: int, window: int) -> bool:
    """Hermes blames a dropped connection on size whenever its own transcript is long."""
    guess = _classify(error, approx_tokens=tokens, context_length=window, num_messages=messages)
    return bool(guess.reason.value == "context_overflow")


def _classify(error: BaseException, **sizes: int) -> Any:
    from agent.error_classifier import classify_api_error

    return classify_api_error(error, **sizes)
