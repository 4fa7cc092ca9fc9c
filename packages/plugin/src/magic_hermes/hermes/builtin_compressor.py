"""Score Hermes' own compressor on a recording, with filler in place of its model's summaries."""

from __future__ import annotations

from importlib.util import find_spec

from magic_hermes_governor.message import Message, from_chat, to_chat
from magic_hermes_governor.model import Usage
from magic_hermes_governor.replay import Recording, Requests
from magic_hermes_governor.tokens import message_tokens, text_tokens

from . import internals

_FILLER, _FILLER_TOKENS = "A summary. ", 3


def is_installed() -> bool:
    return find_spec("run_agent") is not None


def builtin_requests(
    recording: Recording, window: int, fixed: int, *, has_model: bool = False
) -> Requests:
    """Yield the compressor's requests. Without a model, each summary is as long as Hermes asks."""
    from agent.context_compressor import ContextCompressor

    compressor = ContextCompressor("replay", quiet_mode=True, config_context_length=window)
    summaries: list[Usage] = []

    def summarise(text: str, length: int) -> str:
        summaries.append(Usage(text_tokens(text), output=length))
        return _FILLER * (length // _FILLER_TOKENS)

    if not has_model:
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
            yield from summaries
            summaries.clear()
        compressor.update_from_response({"prompt_tokens": tokens, "completion_tokens": 0})
        yield step, sent
