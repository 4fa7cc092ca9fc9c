"""Score Hermes' own compressor on a recording, with filler in place of its model's summaries."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec

from magic_hermes_governor.message import Message, from_chat, to_chat
from magic_hermes_governor.replay import Recording, Requests, Score
from magic_hermes_governor.tokens import message_tokens, text_tokens

from . import internals

_FILLER = "A summary. " * 250


def is_installed() -> bool:
    return find_spec("run_agent") is not None


def score_builtin(recording: Recording, window: int, fixed: int) -> Score:
    """Return the compressor's score. Its cost includes what the summariser would have read."""
    read: list[int] = []

    def summarise(text: str) -> str:
        read.append(text_tokens(text))
        return _FILLER

    score = recording.score(builtin_requests(recording, window, fixed, summarise), fixed)
    score.cost += sum(read)
    return score


def builtin_requests(
    recording: Recording, window: int, fixed: int, summarise: Callable[[str], str] | None = None
) -> Requests:
    """Yield the compressor's requests. Without `summarise`, it calls its model as usual."""
    from agent.context_compressor import ContextCompressor

    compressor = ContextCompressor("replay", quiet_mode=True, config_context_length=window)
    if summarise:
        internals.replace_summariser(compressor, summarise)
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
