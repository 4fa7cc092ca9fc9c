"""Find a password that a sentence gives away, such as "the one for the printer is otter-4411".

It reads a bounded stretch around each word for "password", so the time is linear in the text.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..regex import lazy_pattern
from . import password_words as words
from .values import Credential, is_random

_REASON = "a password"
_WINDOW = 200
_KEY_CHARS = 16
_ABBREVIATION = lazy_pattern(r"[Pp](?<![A-Za-z_/+-].)(?:(?<=P)IN|[Ww][Dd]?)(?![A-Za-z0-9_/+-])")
_REST_OF_WORD = lazy_pattern(r"[^\W\d_\u0e00-\U0010ffff]{0,6}")
_IN_CODE = lazy_pattern(r"[_(\[=\"\\]|\.\w|[A-Z][a-z]")
_UNSPACED = r"\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uff0f\uff1a-\uff20\uff5b-\uffff"
_LETTER = rf"[^\s\"`\\,;()\[\]{{}}<>:=«»„“”‘’—–{_UNSPACED}]"
_PIECE = lazy_pattern(
    r"(?P<masked>\[redacted\])"
    r"|(?:\\?[\"'`]|\*\*|[«„“‘「『])(?P<quoted>[^\W_][^\"'`\\\n»“”’」』]{3,79}?)"
    r"(?:\\?[\"'`]|\*\*|[»“”’」』])(?![A-Za-z0-9])"
    r"|(?P<sign>[:：=＝—–→]|->|-(?=\s)|[是为為はが은는]|改成|คือ)"
    r"|(?P<stop>[.!?](?=[\s\"\\]|$)|[。！？\n]|\\n)"
    r"|(?P<pause>[,;，；、()])"
    r"|(?P<code>[\"\[\]{}<>\\])"
    rf"|(?P<word>{_LETTER}+?(?:://{_LETTER}*?)?(?=[.?]?(?!{_LETTER})(?!://)|\.\s))"
    rf"|(?P<unspaced>[{_UNSPACED}])"
)
_WORD = lazy_pattern(f"{_LETTER}{{4}}")
_LONG_WORD = lazy_pattern(f"{_LETTER}{{{_KEY_CHARS}}}")
_NOT_A_SECRET = lazy_pattern(
    r"\$[A-Z_]|\$[a-z_]+$|[%*./~-]\D|#\D+$|\w+://|\S+@\S+\.[a-z]+$|v?\d+(?:[./-]\d+)+$|\d+[a-z]{1,3}$|\d+-[a-z]+$"
    r"|\S+\.[a-z]{2,4}$|[A-Z]+(?:_[A-Z]+)+\d?$|[a-z_]\w*(?:\.[a-z_]\w*)+(?<!\d\d)$|m[0-9a-f]{12}$"
    r"|(?i:your|xxx|(?:sha|md|aes|rsa|utf|wpa|base|pbkdf|argon|oauth|ed|tls)-?\d[\w.-]*$|1password)"
)
_SYMBOL_INSIDE = lazy_pattern(r"[A-Za-z][@#$%^&*+!]+[A-Za-z]|[a-z][@#$%^&+]$")
_TYPE_OR_NAME = lazy_pattern(r".*(?:[a-z][A-Z]|[_|.])|(?i:string|bytes|password|varchar|optional)")
# Chinese has no space to mark a value's end, so it is the rest of the clause, if that is short.
_HAN_VALUE = lazy_pattern(
    r"[^,，。;；\n]{0,12}?(?:[是为為][:：]?|[:：]) ?"
    r"(?P<value>[\u4e00-\u9fff]{2,8}[!#-+\-/-9=@-Z_a-z]*)(?=[,.!;，。！；\n\"]|\\n|$)"
)
_SENTENCE_START = lazy_pattern(r'(?:\A|[\n"]|\\n|[.!?] )\Z')
_VERB_SIGNS = {*"是为為はが은는", "改成", "คือ"}
_PARTICIPLE = lazy_pattern(r"[a-z-]+(?:ed|ing|ly|able|ible|ad[ao]|id[ao])$")


class _Fragment(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def word(self) -> str:
        return self.text.lower() if self.kind == "word" else ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_link(self) -> bool:
        return self.kind == "sign" or self.word in words.COPULAS


def spoken_credentials(text: str) -> Iterator[Credential]:
    """Find the passwords and keys that sentences give away.

    One counts as stated only in a sentence of the form "the password for ... is ...".
    """
    mentions = sorted(_mentions(text))
    for at, (start, end, is_key) in enumerate(mentions):
        if _IN_CODE.match(text, end) or text[start - 1 : start] in ("_", ".", "$"):
            continue
        # "My new password is password123": the next mention may be the value, but not all of them.
        limit = mentions[at + 3][0] if at + 3 < len(mentions) else len(text)
        limit = min(end + _WINDOW, limit)
        if (_LONG_WORD if is_key else _WORD).search(text, end, limit):
            pieces = _pieces(text, end, limit)
            if text[start : start + 4].lower() not in words.FINNIC:  # where "on" means "is"
                pieces = [p._replace(text="at") if p.word == "on" else p for p in pieces]
            is_label = _SENTENCE_START.search(text, max(start - 4, 0), start) is not None
            yield from _values_after(pieces, is_key=is_key, is_label=is_label)
        if is_key:
            continue
        said = _HAN_VALUE.match(text, end, end + _WINDOW)
        if said and not words.HAN_GRAMMAR & set(said["value"]):
            yield Credential(*said.span("value"), _REASON, is_guess=True)
        earliest = max(start - _WINDOW // 2, mentions[at - 1][1] if at else 0)
        if _WORD.search(text, earliest, start):
            yield from _value_before(_pieces(text, earliest, start))


def _mentions(text: str) -> Iterator[tuple[int, int, bool]]:
    lowered = text.replace("İ", "I").lower()  # its lower case is two characters
    for nouns, is_key in ((words.PASSWORD, False), (words.KEY, True)):
        for noun in nouns:
            start = lowered.find(noun)
            while start >= 0:
                end = start + len(noun)
                if text[end : end + 1].islower() and (rest := _REST_OF_WORD.match(text, end)):
                    end = rest.end()
                yield start, end, is_key
                start = lowered.find(noun, end)
    yield from ((*short.span(), False) for short in _ABBREVIATION.finditer(text))


def _pieces(text: str, start: int, end: int) -> list[_Fragment]:
    pieces = [
        _Fragment(match.lastgroup, match[match.lastgroup], match.start(match.lastgroup))
        for match in _PIECE.finditer(text, start, end)
        if match.lastgroup
    ]
    is_cut = end < len(text) and not text[end].isspace() and pieces and pieces[-1].end == end
    return [*pieces[:-1], _Fragment("code", "", end)] if is_cut else pieces


def _values_after(
    pieces: Sequence[_Fragment], *, is_key: bool, is_label: bool
) -> Iterator[Credential]:
    pieces = [piece for piece in pieces if piece.word not in words.FILLERS]
    # "The password for the printer is", but not "the password policy is".
    is_subject = bool(pieces) and (
        pieces[0].is_link or pieces[0].word in words.OWNERS or not pieces[0].text.isascii()
    )
    is_prose = bool(pieces) and pieces[0].word in words.OWNERS
    sentence = 0
    for at, piece in enumerate(pieces):
        sentence += piece.kind == "stop" and not (at and pieces[at - 1].kind in ("sign", "stop"))
        if piece.kind in ("code", "masked") or sentence > 1 or (piece.text == "=" and not is_prose):
            return
        if piece.kind not in ("word", "quoted") or _NOT_A_SECRET.match(piece.text):
            continue
        before, rest = pieces[:at], pieces[at + 1 :]
        is_first_value = is_subject and not sentence and _is_linked(before)
        if is_key:
            length = 1 if not sentence and _is_linked(before) and is_random(piece.text) else 0
        elif _looks_like_password(piece.text):
            length = 1 if _stands_as_value(before, rest, in_same_sentence=not sentence) else 0
        else:
            length = _plain_value(before, pieces[at:]) if is_first_value else 0
        if length:
            is_answer = sentence == 1 and pieces[0].text == "?"
            is_stated = (is_first_value or is_answer) and _is_stated(before, piece, is_label)
            last = pieces[at + length - 1]
            stop = last.start + len(last.text.rstrip("'"))
            yield Credential(piece.start, stop, _REASON, is_guess=not (is_key or is_stated))
            if not rest or rest[0].kind == "stop":  # else "... is a1b2c3, and the old one was ..."
                return
            is_subject = False


def _value_before(pieces: Sequence[_Fragment]) -> Iterator[Credential]:
    """Find a value that comes first, as in "use otter-4411 as the printer's password"."""
    tail = pieces[-7:]
    for at, piece in enumerate(tail[:-1]):
        link, between = tail[at + 1], tail[at + 2 :]
        is_linked = link.word in ("is", "as", "ist", "als", "es", "como", "est", "это")
        is_name = at and tail[at - 1].word in words.NAMERS
        is_direct = all(each.word and each.word not in words.OWNERS for each in between)
        if is_linked and is_direct and not is_name and _looks_like_password(piece.text):
            yield Credential(piece.start, piece.end, _REASON, is_guess=True)


def _is_stated(before: Sequence[_Fragment], value: _Fragment, is_label: bool) -> bool:
    """Tell whether "is" leads from the password to a value that is no ordinary word.

    A colon does too, in a label that begins with "password". Elsewhere a colon or "to" may as well
    lead to a host, and so may the verb of another clause.
    """
    *subject, link = before
    is_verb = link.word in words.COPULAS - words.OWNERS or link.text in _VERB_SIGNS
    is_verb |= is_label and link.kind == "sign" and link.text in ":：—–"
    is_one_clause = not any(each.is_link or each.kind == "pause" for each in subject)
    is_odd = value.kind == "quoted" or value.text.isdigit() or _looks_like_password(value.text)
    return is_verb and is_one_clause and is_odd


def _is_linked(before: Sequence[_Fragment]) -> bool:
    if len(before) > 1 and before[-1].kind == "stop":  # the value is on a line of its own
        return before[-2].kind == "sign"
    return bool(before) and before[-1].is_link


def _stands_as_value(
    before: Sequence[_Fragment], rest: Sequence[_Fragment], *, in_same_sentence: bool
) -> bool:
    if rest and (rest[0].word in words.COPULAS - {"to", "on"} or rest[0].text in "的のは是:："):
        return False  # it names what the password opens
    is_last = not rest or rest[0].kind in ("stop", "pause", "unspaced") or rest[0].text == '"'
    if not in_same_sentence:
        said = before[max(at for at, piece in enumerate(before) if piece.kind == "stop") + 1 :]
        return is_last and len(said) <= 3 and (not said or said[-1].is_link)
    previous = before[-1].word if before else ""
    if previous in ("on", "to", *words.CHANGED_TO):
        return is_last or previous == "to" or rest[0].word.startswith("ge")  # "auf ... geändert"
    if _is_linked(before) or not before:
        return True
    is_told_later = any(piece.is_link for piece in rest)
    names_its_owner = before[0].word in words.OWNERS and not is_told_later
    return previous not in words.NAMERS and (is_last or len(rest) < 3 or names_its_owner)


def _plain_value(before: Sequence[_Fragment], pieces: Sequence[_Fragment]) -> int:
    """Count how many of these pieces are a password made of ordinary words or of digits."""
    first, link = pieces[0], before[-1]
    if first.kind == "quoted" or (first.text.isdigit() and len(first.text) >= 4):
        return 0 if first.text.lower() in words.PREDICATES else 1
    run = next((at for at, piece in enumerate(pieces) if piece.kind != "word"), len(pieces))
    said = [piece.word for piece in pieces[:run]]
    following = pieces[run] if run < len(pieces) else None
    if said[1:2] == ["for"]:
        said, following = said[:1], None
    is_code = following and following.text in ("(", "[", "<", "=", ")", ":")
    if is_code or link.word in ("to", "on", "be", "er") or _TYPE_OR_NAME.match(first.text):
        return 0
    if link.text == ":" and len(before) == 1 and following and following.kind == "pause":
        return 0  # one argument of several
    if words.GRAMMAR & set(said) or _PARTICIPLE.match(said[0]) or len(" ".join(said)) < 5:
        return 0
    if len(said) == 1:
        return 0 if said[0] in words.PREDICATES else 1
    is_phrase = 3 <= run <= 7 and link.text != "=" and all(map(str.isascii, said))
    return run if is_phrase and said[-1] not in words.PREDICATES else 0


def _looks_like_password(value: str) -> bool:
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_mixed = has_both or bool(_SYMBOL_INSIDE.search(value))
    return len(value) >= 6 and is_mixed and " " not in value and not _NOT_A_SECRET.match(value)
