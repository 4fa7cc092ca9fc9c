"""Read a provider request into messages, and write messages back into it.

A message that we did not change goes back as the very objects that the host built, so signed
thinking, images, cache markers and fields that we have never heard of all survive.
"""

from __future__ import annotations

from .chat import CHAT
from .common import RequestFormat
from .content_blocks import ANTHROPIC, BEDROCK
from .responses import RESPONSES

FORMATS: dict[str, RequestFormat] = {
    "chat_completions": CHAT,
    "anthropic_messages": ANTHROPIC,
    "codex_responses": RESPONSES,
    "bedrock_converse": BEDROCK,
}
