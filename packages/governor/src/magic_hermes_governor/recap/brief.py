"""Write a brief for another conversation to start from: the checkpoint, and quotations.

Whatever it quotes is on one line with its ref. That is how erasing finds the copy.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from .. import checkpoints
from ..activity.dialogue import Utterance, Utterances
from ..activity.replies import Reply, closing_replies, fit_replies
from ..erasure.quotations import HANDOFF_HEADING
from ..fitting.overflow import fit_words, last_words_on
from ..journal.messages import IS_CALL, StoredMessage
from ..language.periods import day_of
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from .handoffs import MEMORY_CHARS, NEXT, chain_to
from .lines import Line, cited
from .memories import memory_line
from .quoting import Quoter
from .sources import Sources, checkout_lines
from .standing import note_lines, run_lines, saved_note_lines, todo_lines
from .work import Work, changed_lines

BRIEF_TOKENS = 6_000
STOOD, LATEST = "How the work stood on", "Lists and latest commands"

_LIST_SHARE = 0.1  # for each of the lists
_LEAST_DIALOGUE, _WORDS_OF_DIALOGUE = 0.5, 0.65
_REPLIES_BESIDE_REFS = 0.8
_LONG_CHARS, _SHORT_CHARS = 2_400, 300
_FIRST_WORDS_READ, _LAST_WORDS_READ = 200, 1_000
_CALLS_READ = 1_000
_REPLIES_READ = 60
_MOST_LISTED = 40
_SAID = (
    "What was said, oldest first. The user's words hold unless later ones changed them."
    " Text in «» is quoted material"
)
_CLOSING = (
    "These are excerpts, with credentials masked. A ref in brackets expands to its whole message:"
    ' `ctx_expand(ref="REF")`, or `magic-hermes expand REF` in a shell.'
)


def brief_of(
    sources: Sources, conversation: str, goal: str = "", tokens: int = BRIEF_TOKENS
) -> str:
    """Return the brief of a conversation, and of those from which it went on."""
    messages, folder = sources.messages, sources.folder
    quoter = Quoter(messages, keeps_corrected=False)
    chain = [messages.of_conversation(name) for name in chain_to(messages, conversation)]
    ends = [rows[0] for rows in reversed(chain) if rows]
    calls = (row for last in ends for row in messages.before(last, IS_CALL, _CALLS_READ))
    work = Work(messages, list(islice(calls, _CALLS_READ)))
    found = next(filter(None, map(checkpoints.latest_visible, ends)), None)
    notes = note_lines(quoter, found, checkpoints.LABELS) if found else []
    day = day_of(found.anchor.created, sources.zone) if found else ""
    latest = [line for last in reversed(ends) for line in saved_note_lines(sources, quoter, last)]
    for last in ends[:1]:
        is_covered = found and found.anchor.conversation == last.conversation
        latest += todo_lines(
            quoter, last, work, found.anchor.ordinal if found and is_covered else 0
        )
        latest += run_lines(quoter, last, work)
    files = [*islice(changed_lines(quoter, work.changes()), _MOST_LISTED)]
    memories = sources.active_memories()[-_MOST_LISTED:]
    share = int(tokens * _LIST_SHARE)
    sections = {
        "Goal": [f"- {NEXT}{quoter.plain(goal, _LONG_CHARS)}"] if goal.strip() else [],
        f"{STOOD} {day}, in the assistant's notes. Only an Instruction is the user's words": [
            *map(cited, notes)
        ],
        _SAID: [],
        "Commits": _newest_within(map(_bare, work.commits(quoter)[::-1]), 2 * share),
        "Files changed": _newest_within(map(_bare, files[::-1]), share // 2),
        LATEST: _newest_within(map(cited, latest), 2 * share),
        "Checkout": [
            f"- {quoter.plain(line)}" for line in (checkout_lines(folder) if folder else ())
        ],
        "Memories": _newest_within(
            (_bare(memory_line(quoter, each, MEMORY_CHARS)) for each in memories), share
        ),
    }
    used = sum(text_tokens(line) for lines in sections.values() for line in lines)
    rules = [line.text for line in notes if line.kind == "instruction"]
    spare = max(tokens - used, int(tokens * _LEAST_DIALOGUE))
    sections[_SAID] = _dialogue(quoter, [rows for rows in chain if rows], rules, spare)
    blocks = ["\n".join([f"## {title}", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([HANDOFF_HEADING + conversation, *blocks, _CLOSING]) + "\n"


def _dialogue(
    quoter: Quoter, chain: Sequence[list[StoredMessage]], rules: Sequence[str], tokens: int
) -> list[str]:
    """Quote the user's words and each turn's closing reply, in the order in which they came."""
    visible = {row.ref: row for rows in chain for row in rows}
    words: list[Utterance] = []
    replies: list[Reply] = []
    before = 0
    for last, *_ in chain:
        transcript = Transcript(last.source.journal, last.conversation)
        said = Utterances(transcript, quoter.shown).through(last.ordinal)
        closing = closing_replies(transcript, said, (), last.ordinal)
        words += (w._replace(ordinal=before + w.ordinal) for w in said if w.ref in visible)
        replies += (r._replace(ordinal=before + r.ordinal) for r in closing if r.ref in visible)
        before += last.ordinal
    read = words[:_FIRST_WORDS_READ] + words[_FIRST_WORDS_READ:][-_LAST_WORDS_READ:]
    quoted = [w._replace(text=quoter.quote(w.text, visible[w.ref], _LONG_CHARS)) for w in read]
    quoted = [said for said in quoted if said.text]
    kept = fit_words(quoted, int(tokens * _WORDS_OF_DIALOGUE), keep=last_words_on(rules, quoted))
    lines = [(said.ordinal, _said_line(quoter, said, visible[said.ref])) for said in kept]
    replies = [
        reply._replace(text=text)
        for reply in replies[-_REPLIES_READ:]
        if (text := quoter.quote(reply.text, visible[reply.ref], _LONG_CHARS))
    ]
    spare = int((tokens - sum(text_tokens(line) for _, line in lines)) * _REPLIES_BESIDE_REFS)
    lines += ((r.ordinal, f"- assistant: {r.text} [{r.ref}]") for r in fit_replies(replies, spare))
    has_gaps = len(kept) < len(quoted) or len(read) < len(words)
    gaps = ["- Some are left out: search before you rely on an old one."] if has_gaps else []
    return [line for _, line in sorted(lines, key=lambda pair: pair[0])] + gaps


def _said_line(quoter: Quoter, said: Utterance, row: StoredMessage) -> str:
    question = quoter.quote(said.question, replace(row, role="tool"), _SHORT_CHARS)
    asked = f' (asked "{question}")' if question else ""
    return f"- {quoter.plain(said.who)}{asked}: {said.text} [{said.ref}]"


def _bare(line: Line) -> str:
    return f"- {line.text} [{line.ref}]"


def _newest_within(oldest_first: Iterable[str], tokens: int) -> list[str]:
    """Keep the last lines that fit, and the very last whatever its size."""
    lines = list(oldest_first)
    count = sum(total <= tokens for total in accumulate(map(text_tokens, reversed(lines))))
    return lines[-max(count, 1) :]
