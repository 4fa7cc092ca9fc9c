"""An upstream session has its conversation's name, with a suffix after a rewind."""

from __future__ import annotations

import re
import secrets

_SUFFIX = re.compile(r"-[0-9a-f]{6}$")


def fork_name(conversation: str) -> str:
    return f"{conversation}-{secrets.token_hex(3)}"


def possible_conversations(session: str) -> tuple[str, str]:
    """The exact name first, since a conversation's own may end as a fork's does."""
    return session, _SUFFIX.sub("", session)
