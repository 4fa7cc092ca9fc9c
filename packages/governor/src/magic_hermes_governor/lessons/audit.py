"""Turn what the model wrote into a proposal, if the journal bears it out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..journal.facts import Fact
from ..memory.guards import MAX_FACT_CHARS
from ..text import storable
from .proposals import SKILL_NAME, Proposal, Quotation
from .reading import CALL, USER, Excerpt
from .request import Material

MALFORMED = "malformed"
UNQUOTED = "its quotation is not in the journal"
UNSUPPORTED = "it has a web address that neither the user nor a successful command gave"
UNPROVEN = "its procedure was not seen to work twice"
OUTDATED = "the memory that it corrects is newer"

_MOST_QUOTATIONS = 6
_DESCRIPTION_CHARS = 200
_FROM_NOTES = "from its own notes and commands"
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_ADDRESS = re.compile(r"https?://[\w.-]*\w")

Found = list[tuple[Excerpt, str]]


class Dropped(Exception):
    """Gives one of the reasons above."""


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
    if not any(line.voice == USER for line, _ in found):
        proposal = replace(proposal, basis=_FROM_NOTES)
    if old := _named(written, "replaces", material):
        if old.updated > max(line.part_of.created for line, _ in found):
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
    evidence = (_quoted(winner), _quoted(loser), *proposal.evidence)
    return Proposal("conflict", proposal.text, evidence, keeps=winner.ref, replaces=loser.ref)


def _skill(
    proposal: Proposal, written: Mapping[str, Any], found: Found, material: Material
) -> Proposal:
    name = re.sub(r"[\s_]+", "-", _text(written, "name").lower())
    description = " ".join(_text(written, "description").split())
    if not (SKILL_NAME.fullmatch(name) and 0 < len(description) <= _DESCRIPTION_CHARS):
        raise Dropped(MALFORMED)
    if len({line.part_of for line, _ in found if line.voice == CALL}) < 2:
        raise Dropped(UNPROVEN)
    _check_support(proposal.text, found, material)
    return replace(proposal, kind="skill", name=name, description=description)


def _check_support(text: str, found: Found, material: Material) -> None:
    """Notes may repeat a web page, so they cannot vouch for an address."""
    if not found:
        raise Dropped(UNQUOTED)
    firsthand = " ".join(line.text for line in material.excerpts if line.voice in (USER, CALL))
    if not set(_ADDRESS.findall(text)) <= set(_ADDRESS.findall(firsthand)):
        raise Dropped(UNSUPPORTED)


def _located(evidence: object, material: Material) -> Iterator[tuple[Excerpt, str]]:
    """Yield each quotation with the line that has it. One of a memory is only checked."""
    if not isinstance(evidence, list) or not all(isinstance(each, Mapping) for each in evidence):
        raise Dropped(MALFORMED)
    for each in evidence:
        ref, quote = _text(each, "ref").strip("[]"), " ".join(_text(each, "quote").split())
        if any(m.ref == ref and _stretch(quote, m.content) for m in material.memories):
            continue
        lines = (line for line in material.excerpts if line.ref == ref)
        holding = ((line, said) for line in lines if (said := _stretch(quote, line.text)))
        if (first := next(holding, None)) is None:
            raise Dropped(UNQUOTED)
        yield first


def _stretch(quote: str, text: str) -> str:
    """Return a quotation as the line has it, since a model restyles what it copies."""
    text = " ".join(text.split())
    wanted = re.escape(quote.translate(_TYPOGRAPHY))
    found = re.search(wanted, text.translate(_TYPOGRAPHY), re.IGNORECASE)
    return text[found.start() : found.end()] if found else ""


def _named(written: Mapping[str, Any], field: str, material: Material) -> Fact | None:
    ref = _text(written, field).strip("[]")
    return next((memory for memory in material.memories if memory.ref == ref), None)


def _quoted(memory: Fact) -> Quotation:
    return Quotation(memory.ref, "memory", memory.content)


def _text(written: Mapping[str, Any], field: str) -> str:
    value = written.get(field)
    return storable(value).strip() if isinstance(value, str) else ""
