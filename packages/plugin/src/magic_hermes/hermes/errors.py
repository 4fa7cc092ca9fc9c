"""What a provider's error says about the size of a request."""

from __future__ import annotations


def stated_overflow(error: BaseException) -> tuple[bool, int | None]:
    """Whether the provider itself said that the request was too large, and the window it named."""
    from agent.error_classifier import classify_api_error
    from agent.model_metadata import parse_context_limit_from_error

    # With no sizes to go by, the classifier believes only the provider's words.
    reason = classify_api_error(error).reason.value
    overflowed = reason in ("context_overflow", "payload_too_large")
    return overflowed, parse_context_limit_from_error(str(error)) if overflowed else None


def mistaken_for_overflow(error: BaseException, messages: int, tokens: int, window: int) -> bool:
    """Hermes blames a dropped connection on size whenever its own transcript is long."""
    from agent.error_classifier import classify_api_error

    guess = classify_api_error(
        error, approx_tokens=tokens, context_length=window, num_messages=messages
    )
    return bool(guess.reason.value == "context_overflow")
