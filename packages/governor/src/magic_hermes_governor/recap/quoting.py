"""Make stored text fit to quote: masked, on one line, and without what was forgotten since."""

from __future__ import annotations

import re
from dataclasses import replace

from ..journal.messages import Messages, StoredMessage
from ..language.similarity import is_number, key_words
from ..language.words import sentences
from ..search.outdated import Outdated, Retired
from ..text import both_ends, one_line, printable, storable
from ..viewer import Scope, ScopeKey
from .lines import Line, project_name

LINE_CHARS = 160
CORRECTED = " (corrected since)"

_SPARE_CHARS = 300  # masked beyond what is shown, as a password is known by the words around it
_READ_CHARS = 20_000
_HALF = 0.5


class Quoter:
    """Marks what was corrected in an account of the past, and omits it from one to act on."""

    def __init__(self, messages: Messages, *, keeps_corrected: bool = True) -> None:
        self._messages = Messages(messages.journal, replace(messages.viewer, exact=False))
        self.shown = self._messages.shown
        self._keeps_corrected = keeps_corrected
        self._outdated: dict[str, Outdated] = {}

    def line(
        self, kind: str, text: str, row: StoredMessage, chars: int = LINE_CHARS
    ) -> Line | None:
        """Quote the text as a line of a recap, or return None if nothing is left of it."""
        quoted = self.quote(text, row, chars)
        place = (row.ref, row.created, row.conversation, project_name(row.scope))
        return Line(kind, quoted, *place) if quoted else None

    def quote(self, text: str, row: StoredMessage, chars: int = LINE_CHARS) -> str:
        """Quote both ends of a long text, since a request or a reply often ends in its point."""
        if len(text) > _READ_CHARS:
            text = f"{self.masked(text, _READ_CHARS // 2)} {self.shown(text[-_READ_CHARS:])}"
        text, is_corrected = self.current(self.shown(text), row)
        line = _printable(both_ends(" ".join(text.split()), chars))
        return line + CORRECTED if line and is_corrected else line

    def plain(self, text: str, chars: int = LINE_CHARS) -> str:
        """Quote a text that is current by its nature, such as a memory."""
        return _printable(one_line(self.masked(text, chars), chars))

    def masked(self, text: str, chars: int) -> str:
        """Mask enough of the text to show that many characters, without cutting a key in two."""
        if len(text) > (enough := chars + _SPARE_CHARS):
            text = text[:enough] + re.split(r"\s", text[enough : 2 * enough], maxsplit=1)[0]
        return self.shown(text)

    def current(self, text: str, row: StoredMessage) -> tuple[str, bool]:
        """Drop the sentences that no longer hold, and say whether a corrected one was kept."""
        outdated, is_corrected = self._outdated_in(row.scope), False
        if row.role == "assistant":  # it may have drawn on a memory in any turn, in other words
            for forgotten in outdated.forgotten:
                if row.created <= forgotten.ended and len(key_words(text) & forgotten.words) > 1:
                    text = _without(text, forgotten)
        said = text
        while retired := outdated.by(row, said):
            rest = _without(said, retired)
            if retired.successor.active and self._keeps_corrected:
                is_corrected |= rest != said
            else:
                text = _without(text, retired)
            if rest == said and not row.ref:
                break
            # It may say another as well. Its ref or its prompt would only name this one again.
            said = rest
            row = replace(row, ref="", role="user" if row.role == "user" else "tool")
        return text, is_corrected

    def _outdated_in(self, scope: str) -> Outdated:
        if scope not in self._outdated:
            viewer = self._messages.viewer
            others = (*viewer.other_scopes, Scope(ScopeKey(scope), viewer.scope.home))
            self._outdated[scope] = Outdated(
                Messages(self._messages.journal, replace(viewer, other_scopes=others))
            )
        return self._outdated[scope]


def _without(text: str, retired: Retired) -> str:
    parts = sentences(text)
    kept = [part for part in parts if not _says(key_words(part), retired)]
    return text if len(kept) == len(parts) else " ".join(kept)


def _says(words: frozenset[str], retired: Retired) -> bool:
    """Tell whether a sentence with these words states the retired memory."""
    lost = words & retired.dropped
    if retired.successor.active:
        return bool(lost) and not (retired.added and retired.added <= words)
    shared = len(words & retired.words)
    is_much = shared > 0 and shared >= _HALF * min(len(words), len(retired.words))
    return is_much or any(map(is_number, lost))


def _printable(line: str) -> str:
    return line if line.isprintable() else printable(storable(line))
