"""A brief for another conversation to start from, made of the parts of a digest and a recap.

Whatever it quotes is on one line with its ref. That is how erasing finds the copy.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, dropwhile, islice

from ..activity.dialogue import Utterance, words_of
from ..checkpoints import latest_in
from ..erasure.quotations import HANDOFF_HEADING
from ..fitting.overflow import fit_words
from ..journal.messages import IS_CALL, IS_REPLY, StoredMessage
from ..language.similarity import says_nothing
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .handoffs import MEMORY_CHARS, NEXT, chain_to
from .lines import LABELS, Line
from .memories import memory_line
from .open_items import left_open
from .quoting import Quoter
from .requests import asks_nothing, reply_text
from .sources import Sources, checkout_lines
from .work import Work

BRIEF_TOKENS = 6_000

_SHARES = {
    "words": 0.42,
    "plans": 0.13,
    "replies": 0.13,
    "open": 0.1,
    "files": 0.07,
    "memories": 0.1,
}
_LONG_CHARS, _SHORT_CHARS = 2_400, 300
_FIRST_WORDS_READ, _LAST_WORDS_READ = 200, 1_000
_CALLS_READ = 1_000
_REPLIES_READ = 60
_FILES_LISTED = 40
_CLOSING = (
    "These are excerpts, with credentials masked. A ref in brackets expands to its whole message:"
    ' `ctx_expand(ref="REF")`, or `magic-hermes expand REF` in a shell.'
)


def brief_of(
    sources: Sources, conversation: str, goal: str = "", tokens: int = BRIEF_TOKENS
) -> str:
    parts = _Parts(sources, conversation, tokens)
    first, said = parts.words()
    quoter, folder = parts.quoter, sources.folder
    sections = {
        "Goal": [NEXT + quoter.plain(goal, _LONG_CHARS), *first] if goal.strip() else first,
        "What the user said, oldest first. It holds unless later words changed it": said,
        "Plans and decisions": parts.decisions(),
        "What the assistant reported, oldest first": parts.replies(),
        "Still open": parts.open_items(),
        "Files changed": parts.files(),
        "Checkout": [quoter.plain(line) for line in checkout_lines(folder)] if folder else [],
        "Memories": parts.memories(),
    }
    blocks = ["\n- ".join([f"## {title}", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([HANDOFF_HEADING + conversation, *blocks, _CLOSING]) + "\n"


class _Parts:
    def __init__(self, sources: Sources, conversation: str, tokens: int) -> None:
        self._sources = sources
        self._tokens = {part: int(tokens * share) for part, share in _SHARES.items()}
        self._messages = messages = sources.messages
        self.quoter = Quoter(sources.messages, keeps_corrected=False)
        self._visible: dict[str, StoredMessage] = {}
        self._read: list[tuple[Transcript, list[Utterance]]] = []
        self._ends: list[StoredMessage] = []
        """The last message of each conversation in the chain, newest first."""
        for name in chain_to(sources.messages, conversation):
            if found := messages.of_conversation(name):
                self._visible |= {row.ref: row for row in found}
                transcript = Transcript(messages.journal, name)
                self._read.append((transcript, words_of(transcript)))
                self._ends.insert(0, found[0])
        self._work = Work(messages, self._latest(IS_CALL, _CALLS_READ))

    def words(self) -> tuple[list[str], list[str]]:
        """The first request, and the rest."""
        distinct = {(said.ref, said.text): said for said in self._visible_words()}.values()
        telling = list(dropwhile(lambda said: asks_nothing(said.text), distinct))
        read = telling[:_FIRST_WORDS_READ] + telling[_FIRST_WORDS_READ:][-_LAST_WORDS_READ:]
        quoted = (
            said._replace(ordinal=at, text=self._both_ends(said)) for at, said in enumerate(read)
        )
        if not (words := [said for said in quoted if said.text]):
            return [], []
        first, *rest = words
        kept = fit_words(
            rest, max(self._tokens["words"] - first.tokens, self._tokens["words"] // 2)
        )
        lines = [self._said_line(said) for said in kept]
        if len(kept) < len(rest) or len(read) < len(telling):
            lines.append("Some are left out: search before you rely on an old one.")
        return [f"First request: {first.text} [{first.ref}]"], lines

    def decisions(self) -> list[str]:
        lines: list[str] = []
        for transcript, words in self._read:
            lines += self._summary(transcript, words)
        return _newest_within(lines, self._tokens["plans"])

    def replies(self) -> list[str]:
        lines: dict[str, str] = {}
        for row in self._latest(IS_REPLY, _REPLIES_READ):
            chars = _SHORT_CHARS if lines else self._tokens["replies"] * 3 // 2
            if text := self.quoter.quote(reply_text(row), row, chars):
                lines.setdefault(text, f"{text} [{row.ref}]")
        telling = [line for text, line in lines.items() if not says_nothing(text)]
        return _newest_within(telling[::-1], self._tokens["replies"])

    def open_items(self) -> list[str]:
        """Of the conversations before the last, only the notes."""
        lines: list[Line] = []
        for at, last in enumerate(self._ends):
            notes = self._sources.open_notes(last.conversation)
            found = left_open(self._messages, self.quoter, last, [self._work], notes)
            lines += (line for line in found if at == 0 or line.kind == "note")
        labelled = [f"{LABELS[line.kind]}: {line.text} [{line.ref}]" for line in lines]
        return _newest_within(labelled[::-1], self._tokens["open"])[::-1]

    def files(self) -> list[str]:
        changed = list(islice(self._work.changed(self.quoter), _FILES_LISTED))
        return _newest_within(_with_refs(changed[::-1]), self._tokens["files"])

    def memories(self) -> list[str]:
        active = self._sources.active_memories()[-_FILES_LISTED:]
        lines = (memory_line(self.quoter, memory, MEMORY_CHARS) for memory in active)
        return _newest_within(_with_refs(lines), self._tokens["memories"])

    def _visible_words(self) -> Iterator[Utterance]:
        for transcript, words in self._read:
            for said in words:
                before = transcript.entries[said.ordinal - 2].ref
                if said.ref in self._visible:
                    yield said if before in self._visible else said._replace(question="")

    def _both_ends(self, said: Utterance) -> str:
        """A long message often ends in what it wants done."""
        whole = self._quote(said.text, said.ref, len(said.text) + _SHORT_CHARS)
        half = _LONG_CHARS // 2
        return whole if len(whole) <= _LONG_CHARS else f"{whole[:half]} … {whole[-half:]}"

    def _said_line(self, said: Utterance) -> str:
        row = replace(self._visible[said.ref], role="tool")
        question = said.question and self.quoter.quote(said.question, row, _SHORT_CHARS)
        who = "" if said.who == "user" else f"{self.quoter.plain(said.who)}: "
        asked = f'(asked "{question}") ' if question else ""
        return f"{who}{asked}{' '.join(said.text.split())} [{said.ref}]"

    def _summary(self, transcript: Transcript, words: Sequence[Utterance]) -> Iterator[str]:
        """A checkpoint's, if the caller may see all that it rests on."""
        through, checkpoint = latest_in(transcript.journal, transcript.entries)
        if checkpoint and all(said.ref in self._visible for said in words):
            row = replace(self._visible[transcript.entries[through - 1].ref], role="tool")
            for _, decision, _ in checkpoint.of_kind("decided"):
                if text := self.quoter.quote(decision, row, _SHORT_CHARS):
                    yield f"Decided, in a model's summary: {text} [{row.ref}]"

    def _quote(self, text: str, ref: str, chars: int) -> str:
        return self.quoter.quote(text, self._visible[ref], chars)

    def _latest(self, wanted: str, limit: int) -> list[StoredMessage]:
        found = (row for last in self._ends for row in self._messages.before(last, wanted, limit))
        return list(islice(found, limit))


def _with_refs(lines: Iterable[Line]) -> list[str]:
    return [f"{line.text} [{line.ref}]" for line in lines]


def _newest_within(lines: Sequence[str], tokens: int) -> list[str]:
    """The last one stays whatever its size."""
    count = sum(total <= tokens for total in accumulate(map(text_tokens, reversed(lines))))
    return list(lines[-max(count, 1) :])
