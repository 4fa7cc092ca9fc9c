"""Read why a provider refused a request. Many different faults sound like size."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from ..regex import lazy_pattern

Kind = Literal["window", "reply", "bytes", "images", "thinking", "roles"]


class Refusal(NamedTuple):
    kind: Kind
    limit: int = 0
    """The limit that it stated, in tokens, bytes or images. 0 if it stated none."""
    counted: int = 0
    """The tokens that it counted in the prompt."""


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    """Compile patterns in which `#` stands for the number that is wanted."""
    return [lazy_pattern(each.replace("#", r"(?<![\d.])(\d{1,12})")) for each in patterns]


_WINDOW = _patterns(
    r"n_ctx\W+#",  # llama.cpp
    r"> # maximum",  # Anthropic
    r"context limit: \d+ \+ \d+ > #",
    r"# maximum context",  # Mistral
    r"(?:context|model|prompt)[ _](?:length|size|window|len)(?: is| of| of only)?[ :=(]+#"
    r"(?! ?(?:\d|exceeds|tokens exceeds))",
    r"maximum number of (?:input )?tokens(?: allowed)?\W+#",  # Gemini
    r"(?:token limit|max length|(?:tokens?|count of \d+) exceeds? the \w* ?limit)(?: of)?[ :(]+#",
    r"range of input length should be \[\d+, ?#",  # DashScope
    r"limit #, requested \d+",  # Groq, whose allowance for a minute bounds one request
    r"inputs tokens \+ max_new_tokens must be <= #",  # Text Generation Inference
)
_COUNTED = _patterns(
    r"n_prompt_tokens\W+#",
    r"# (?:in the messages|in your prompt|input tokens|inputs tokens|of text input)",
    r"context limit: # \+",
    r"input_tokens: #",
    r"(?:resulted in|too long:|contains|request \() ?# tokens",
    r"token count (?:of |\()#",
)
_REPLY_FIELD = lazy_pattern(r"max_?(?:completion_|output_?|new_)?tokens|maximum tokens")
_REPLY = _patterns(
    r"\[\d+, ?#\]",  # DashScope, DeepSeek
    r"at most # (?:completion|output)",  # OpenAI
    r"tokens: \d+ > #",  # Anthropic
    r"model limit of #",  # Bedrock
    r"to # \((?:in|ex)clusive\)(?! to)",  # Vertex
    r"(?:less than or equal to|<=|at most|not exceed|between \d+ and) #",
)
_TOO_MUCH = lazy_pattern(r"too (?:large|high|big)|exceed|out of range")
_ABOUT_INPUT = lazy_pattern(r"context|prompt|input|messages|request more than")
_IMAGES = _patterns(
    r"(?:at most|up to|maximum of|more than|limit of) # (?:image|media)",
    r"too (?:many|much) (?:image|media)[^.]*?> #",
    r"(?:images|image count)[^.]*?(?:maximum|limit|allowed)[a-z :]*#",
)
_MANY_IMAGES = lazy_pattern(r"too (?:many|much) (?:image|media)|many-image|number of images")
_BODY = lazy_pattern(
    r"(?:entity|payload|body)[ _]too[ _]large|request_too_large|(?:payload|body) size"
)
_BYTES = _patterns(r"(?:limit|max\w*|exceeds?)[a-z :(]*# bytes")
_THINKING = lazy_pattern(r"signature.{0,20}thinking|thinking.{0,80}cannot be modified")
_ROLES = lazy_pattern(r"roles must alternate|unexpected role .{0,12} after role")


def read_refusal(status: int | None, message: str, *, sounds_full: bool) -> Refusal | None:
    """Classify an error. `sounds_full` is the host's opinion that it means a full window."""
    if status in (401, 402, 403, 429):
        return None
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|`", "", message[:4_000].lower())
    if _THINKING.search(text):
        return Refusal("thinking")
    if _ROLES.search(text):
        return Refusal("roles")
    if (images := _number(_IMAGES, text)) or _MANY_IMAGES.search(text):
        return Refusal("images", images)
    if (window := _number(_WINDOW, text)) >= 1_000:
        return Refusal("window", window, _number(_COUNTED, text))
    if _REPLY_FIELD.search(text):
        if cap := _number(_REPLY, text):
            return Refusal("reply", cap - 1 if "(exclusive)" in text else cap)
        if not _ABOUT_INPUT.search(text):
            return Refusal("reply") if _TOO_MUCH.search(text) else None
    if status == 413 or _BODY.search(text):
        return Refusal("bytes", _number(_BYTES, text))
    return Refusal("window", 0, _number(_COUNTED, text)) if sounds_full else None


def _number(patterns: list[re.Pattern[str]], text: str) -> int:
    return next((int(found[1]) for each in patterns if (found := each.search(text))), 0)
