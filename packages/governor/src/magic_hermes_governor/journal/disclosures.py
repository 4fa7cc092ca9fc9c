"""The passwords that were given in earlier conversations, so that a bare repetition is masked too.

"Noted: otter-4411" is recognisable only by the message before it.
"""

from __future__ import annotations

from functools import cache, lru_cache

from ..errors import JournalCorrupt
from ..fail_open import logged
from ..language.words import index_text
from ..secrets.password_words import PASSWORD
from ..secrets.redaction import secrets_in
from .database import Journal
from .index import PASSAGE_BITS
from .records import unpack

_NEWEST_MESSAGES = 300
_MESSAGE_CHARS = 20_000
_ANSWER_CHARS = 200


def disclosed(journal: Journal, visible: str, parameters: list[object]) -> dict[str, set[str]]:
    """By conversation, among the messages `m` on branches `b` that meet this condition."""
    rows = journal.query(
        "SELECT b.conversation, m.body, (SELECT body FROM branches n JOIN messages ON id = message"
        "  WHERE n.conversation = b.conversation AND n.ordinal = b.ordinal + 1 AND role != 'tool')"
        f" FROM (SELECT DISTINCT rowid >> {PASSAGE_BITS} AS id FROM passages(?) ORDER BY 1 DESC) p"
        " CROSS JOIN messages m ON m.id = p.id CROSS JOIN branches b ON b.message = m.id"
        f" WHERE m.role != 'tool' AND {visible} LIMIT {_NEWEST_MESSAGES}",
        [_mentions(), *parameters],
    )
    found: dict[str, set[str]] = {}
    for conversation, body, following in rows:
        with logged("reading a message for passwords", JournalCorrupt):
            found.setdefault(conversation, set()).update(_secrets(body, following))
    return found


@lru_cache(maxsize=2 * _NEWEST_MESSAGES)
def _secrets(body: bytes, following: bytes | None) -> frozenset[str]:
    """A question about a password is read together with its answer."""
    text = unpack(body).text[:_MESSAGE_CHARS]
    answer = unpack(following).text if following else ""
    if text.rstrip().endswith(("?", "？")) and len(answer) <= _ANSWER_CHARS:
        text = f"{text.rstrip()} {answer}"
    return frozenset(secrets_in(text))


@cache
def _mentions() -> str:
    return " OR ".join([*(f'"{index_text(noun)}"*' for noun in sorted(PASSWORD)), "pin"])
