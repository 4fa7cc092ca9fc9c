"""Token estimates without a tokenizer. The governor corrects them from the provider's usage."""

from __future__ import annotations

from .message import Message

CHARS_PER_TOKEN = 3.6
_TOKENS_PER_EXTRA_BYTE = 0.5  # puts a CJK character at 1.3 tokens
_TOKENS_PER_IMAGE = 1_600
_TOKENS_PER_ENVELOPE = 8


def text_tokens(text: str) -> int:
    extra_bytes = 0 if text.isascii() else len(text.encode("utf-8", "surrogatepass")) - len(text)
    return round(len(text) / CHARS_PER_TOKEN + extra_bytes * _TOKENS_PER_EXTRA_BYTE)


def message_tokens(message: Message) -> int:
    tokens = _TOKENS_PER_ENVELOPE + text_tokens(message.text)
    for call in message.calls:
        tokens += 2 * _TOKENS_PER_ENVELOPE + text_tokens(call.name) + text_tokens(call.arguments)
    return tokens + len(message.images) * _TOKENS_PER_IMAGE + message.reasoning_chars // 4


def chars_within(text: str, tokens: int) -> int:
    """How many characters of this text, at its average density, make that many tokens."""
    return len(text) * max(tokens, 0) // max(text_tokens(text), 1)
