"""Recognise our marks for text that is left out, when a model writes one in place of that text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..activity.steps import Step, steps_of
from ..journal import MARK as ERASED
from ..journal.erased import stored_patterns
from ..journal.rewriting import withheld_refs
from ..message import strings_in
from ..secrets import MASK
from ..transcript.transcript import Transcript

_READ_AGAIN = "Get the real text with ctx_expand, or read the file again."
_ADVICE = {
    r"\[(?:folded (?:output|message)|[\d,]+ characters left out)\b[^\n]{0,500}?\]": _READ_AGAIN,
    r"\[[^\[\]\n]{0,300}(?:ctx_expand\(ref=[^\]\n]{0,80}|(?:was|were) folded away)\]": _READ_AGAIN,
    r'characters of arguments[^\n]{0,300}?; ctx_expand\(ref="\w*"\)': _READ_AGAIN,
    r"</?(?:earlier-conversation|saved-memories|recalled)>": _READ_AGAIN,
    r"\[(?:dropped|truncated) §\d+§\]|\.\.\.\[truncated\]$": _READ_AGAIN,
    r"§\d+§": "It only numbers a message for you. Make the call again without it.",
    re.escape(ERASED): "The user erased that text. Leave it out, or ask them for it.",
    re.escape(MASK): "It hides a secret. Read the value where it is kept, or ask the user for it.",
}
_MARK = re.compile("|".join(f"({pattern})" for pattern in _ADVICE))
_REFUSED = "is a mark that magic-hermes puts into what you are shown, and is not real text."


def marks_in(value: object) -> dict[str, str]:
    """Map each mark in a text or in a call's arguments to advice on getting the real text."""
    advice = list(_ADVICE.values())
    found = (match for text in strings_in(value) for match in _MARK.finditer(text))
    return {match[0]: advice[(match.lastindex or 1) - 1] for match in found}


def refusal_of(marks: Mapping[str, str]) -> str:
    """Tell the model why its call was not run, and what to do instead."""
    mark, advice = next(iter(marks.items()))
    return f"Nothing was run: `{mark}` {_REFUSED} {advice}"


def imitated(marks: Mapping[str, str], transcript: Transcript) -> dict[str, str]:
    """Leave out the marks that the user has written, or that a tool has read from the world."""
    left = dict(marks)
    # Erasing rewrites stored messages, so these cannot show who wrote that mark.
    has_erasures = stored_patterns(transcript.journal) or withheld_refs(transcript.journal)
    for text in _real_texts(transcript):
        for mark in [mark for mark in left if mark in text]:
            if mark != ERASED or not has_erasures:
                del left[mark]
    return left


def _real_texts(transcript: Transcript) -> Iterator[str]:
    entries = transcript.entries
    yield from (transcript.read(entry).text for entry in entries if entry.role == "user")
    yield from (step.output for step in steps_of(transcript, 0, len(entries)) if _is_real(step))


def _is_real(step: Step) -> bool:
    is_ours = step.call.name.startswith("ctx_") or step.call.name == "session_search"
    return not is_ours and _REFUSED not in step.result.message.text
