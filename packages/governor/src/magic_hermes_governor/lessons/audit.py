"""Turn what the model wrote into a proposal, if the journal bears it out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..journal.facts import Fact
from ..language.similarity import key_words
from ..language.words import sentences
from ..memory.guards import MAX_FACT_CHARS
from ..text import storable
from .excerpts import ASSISTANT, CALL, OUTPUT, OUTSIDE, USER, Excerpt
from .proposals import SKILL_NAME, Proposal, Quotation
from .request import Material

MALFORMED = "malformed"
UNQUOTED = "its quotation is not in the journal"
UNSUPPORTED = "it does not rest on the user's words or on work done"
UNPROVEN = "its procedure was not seen to work twice"
OUTDATED = "the memory that it corrects is newer"

_MOST_QUOTATIONS = 6
_DESCRIPTION_CHARS = 200
_ECHO = 0.6  # of a quotation's key words
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_ADDRESS = re.compile(r"https?://[\w.-]*\w")

Found = list[tuple[Excerpt, str]]


class Dropped(Exception):
    """With one of the reasons above."""


def audited(written: object, material: Material) -> Proposal:
    if not isinstance(written, Mapping) or _text(written, "kind") not in material.kinds:
        raise Dropped(MALFORMED)
    text = _text(written, "text")
    if not 0 < len(text) <= MAX_FACT_CHARS:
        raise Dropped(MALFORMED)
    found = list(_located(written.get("evidence") or [], material))
    evidence = dict.fromkeys(Quotation(line.ref, line.voice, quote) for line, quote in found)
    proposal = Proposal("memory", text, tuple(evidence)[:_MOST_QUOTATIONS])
    audit = {"memory": _memory, "conflict": _conflict, "skill": _skill}[_text(written, "kind")]
    return audit(proposal, written, found[:_MOST_QUOTATIONS], material)


def _memory(
    proposal: Proposal, written: Mapping[str, Any], found: Found, material: Material
) -> Proposal:
    _check_support(proposal.text, found, material)
    if old := _named(written, "replaces", material):
        if old.updated > max(line.created for line, _ in found):
            raise Dropped(OUTDATED)
        evidence = (*proposal.evidence, _quoted(old))
        return replace(proposal, evidence=evidence, category=old.category, replaces=old.ref)
    category = _text(written, "category").upper()
    known = category in material.categories
    return replace(proposal, category=category if known else material.categories[0])


def _conflict(
    proposal: Proposal, written: Mapping[str, Any], found: Found, material: Material
) -> Proposal:
    winner, loser = (_named(written, name, material) for name in ("keeps", "replaces"))
    if not (winner and loser) or winner == loser:
        raise Dropped(UNQUOTED)
    if found:
        _check_support(winner.content, found, material)
    evidence = (_quoted(winner), _quoted(loser), *proposal.evidence)
    return Proposal("conflict", proposal.text, evidence, keeps=winner.ref, replaces=loser.ref)


def _skill(
    proposal: Proposal, written: Mapping[str, Any], found: Found, material: Material
) -> Proposal:
    name = re.sub(r"[\s_]+", "-", _text(written, "name").lower())
    description = " ".join(_text(written, "description").split())
    if not (SKILL_NAME.fullmatch(name) and 0 < len(description) <= _DESCRIPTION_CHARS):
        raise Dropped(MALFORMED)
    words = key_words(proposal.text)
    runs = [(line.turn, key_words(line.text.partition(": ")[2]) & words) for line, _ in found]
    runs = [run for run, (line, _) in zip(runs, found, strict=True) if line.voice == CALL]
    if not any(one != other and a & b for one, a in runs for other, b in runs):
        raise Dropped(UNPROVEN)
    _check_support(proposal.text, found, material)
    return replace(proposal, kind="skill", name=name, description=description)


def _check_support(text: str, found: Found, material: Material) -> None:
    """A true quotation of "thanks" must not carry in what only a page or a paste has said."""
    if not found:
        raise Dropped(UNQUOTED)
    lines, words = [*material.excerpts, *material.precedents], key_words(text)
    outside = _sentences(lines, OUTSIDE)
    supported = words & _union([q for line, q in found if _is_firsthand(line, q, outside)])
    firsthand = [line.text for line in lines if _is_firsthand(line, line.text, outside)]
    unheard = words - _union(firsthand)
    borrowed = (len(unheard & sentence) for sentence in [*outside, *_sentences(lines, OUTPUT)])
    addresses = {address for line in firsthand for address in _ADDRESS.findall(line)}
    is_borrowed = max(borrowed, default=0) > len(supported)
    if not supported or is_borrowed or not addresses.issuperset(_ADDRESS.findall(text)):
        raise Dropped(UNSUPPORTED)


def _is_firsthand(line: Excerpt, quote: str, outside: Sequence[frozenset[str]]) -> bool:
    """What the assistant says or writes counts, unless it may be passing on what it has read."""
    if line.voice == USER or (line.voice == CALL and line.text.startswith("terminal: ")):
        return True
    if line.voice not in (ASSISTANT, CALL):
        return False
    words = key_words(quote)
    is_echo = any(len(words & sentence) >= _ECHO * len(words) for sentence in outside)
    return not (line.follows_outside or is_echo)


def _located(evidence: object, material: Material) -> Iterator[tuple[Excerpt, str]]:
    """Each quotation of a message, with the line that has it. A memory's is only checked."""
    if not isinstance(evidence, list) or not all(isinstance(each, Mapping) for each in evidence):
        raise Dropped(MALFORMED)
    for each in evidence:
        ref, quote = _text(each, "ref").strip("[]"), " ".join(_text(each, "quote").split())
        if any(m.ref == ref and _stretch(quote, m.content) for m in material.memories):
            continue
        lines = (line for line in (*material.excerpts, *material.precedents) if line.ref == ref)
        holding = ((line, said) for line in lines if (said := _stretch(quote, line.text)))
        if (first := next(holding, None)) is None:
            raise Dropped(UNQUOTED)
        yield first


def _stretch(quote: str, text: str) -> str:
    """As the journal has it: a model changes case, quotation marks and dashes as it copies."""
    text = " ".join(text.split())
    wanted = re.escape(quote.translate(_TYPOGRAPHY))
    found = re.search(wanted, text.translate(_TYPOGRAPHY), re.IGNORECASE)
    return text[found.start() : found.end()] if found else ""


def _named(written: Mapping[str, Any], field: str, material: Material) -> Fact | None:
    ref = _text(written, field).strip("[]")
    return next((memory for memory in material.memories if memory.ref == ref), None)


def _quoted(memory: Fact) -> Quotation:
    return Quotation(memory.ref, "memory", memory.content)


def _sentences(lines: Sequence[Excerpt], voice: str) -> list[frozenset[str]]:
    texts = (line.text for line in lines if line.voice == voice)
    return [key_words(sentence) for text in texts for sentence in sentences(text)]


def _union(texts: Sequence[str]) -> frozenset[str]:
    return frozenset[str]().union(*map(key_words, texts))


def _text(written: Mapping[str, Any], field: str) -> str:
    value = written.get(field)
    return storable(value).strip() if isinstance(value, str) else ""
