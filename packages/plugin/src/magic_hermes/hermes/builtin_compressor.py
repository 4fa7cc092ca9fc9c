"""Hermes' own compressor on a recording, with filler where its model would write a summary."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from magic_hermes_governor.message import Message, from_chat, to_chat
from magic_hermes_governor.replay import Recording, Requests, Score
from magic_hermes_governor.tokens import message_tokens, text_tokens

_FILLER = "A summary. " * 250


def is_installed() -> bool:
    return find_spec("run_agent") is not None


def score_builtin(recording: Recording, window: int, fixed: int) -> Score:
    """Its cost includes what the summariser would have read."""
    read: list[int] = []
    score = recording.score(_requests(recording, window, fixed, read), fixed)
    score.cost += sum(read)
    return score


def _requests(recording: Recording, window: int, fixed: int, read: list[int]) -> Requests:
    from agent.context_compressor import ContextCompressor

    compressor = ContextCompressor("replay", quiet_mode=True, config_context_length=window)

    def summarise(turns: list[dict[str, Any]], *_: Any, **__: Any) -> Any:
        read.append(text_tokens(compressor._serialize_for_summary(turns)))
        return compressor._with_summary_prefix(_FILLER)

    compressor._generate_summary = summarise
    sent: list[Message] = []
    tokens, done = fixed, 0
    for step in recording.steps:
        new, done = recording.messages[done:step], step
        sent = [*sent, *new]
        tokens += sum(map(message_tokens, new))
        if compressor.should_compress(tokens):
            system = {"role": "system", "content": "The system prompt."}
            kept = compressor.compress([system, *map(to_chat, sent)], current_tokens=tokens)
            sent = [from_chat(message) for message in kept[1:]]
            tokens = fixed + sum(map(message_tokens, sent))
        compressor.update_from_response({"prompt_tokens": tokens, "completion_tokens": 0})
        yield step, sent
