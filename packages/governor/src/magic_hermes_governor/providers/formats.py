"""The request formats, by Hermes' name for each."""

from __future__ import annotations

from .anthropic import ANTHROPIC
from .bedrock import BEDROCK
from .chat import CHAT
from .common import RequestFormat
from .responses import RESPONSES

FORMATS: dict[str, RequestFormat] = {
    "chat_completions": CHAT,
    "anthropic_messages": ANTHROPIC,
    "codex_responses": RESPONSES,
    "bedrock_converse": BEDROCK,
}
