"""Find what a person pasted. Hermes leaves no mark on it, so only its shape tells."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from ..regex import lazy_pattern

_LONGEST_TYPED = 8_000
_LONGEST_REMARK = 400
_LINES_OF_SIGNATURE = 4

_FENCE = lazy_pattern(r'\s{0,8}(```|~~~|""")')
_HEADER = lazy_pattern(
    r"\**(?:from|to|cc|date|sent|subject|reply-to|von|an|betreff|gesendet|datum|de|à|objet|envoyé"
    r"|para|asunto|fecha|от|кому|тема|дата|发件人|收件人|主题|日期|差出人|宛先|件名)\** ?[:\uff1a]",
    re.IGNORECASE,
)
_FORWARD = lazy_pattern(
    r"-{2,20} ?(?:forwarded|original|weitergeleitete|ursprüngliche|mensaje|message|пересылаемое)"
    r"|begin forwarded message|on .{6,120} wrote:$|am .{6,120} schrieb.{0,80}:$",
    re.IGNORECASE,
)
_GREETING = lazy_pattern(
    r"(?:dear|hi|hello|hey|good (?:morning|afternoon)|hallo|liebe[rs]?|sehr geehrte[r]?|hola"
    r"|estimad[oa]s?|bonjour|ch[eè]re?|здравствуйте|уважаем\w+)\b[^.?\n]{0,40}[,:!]$",
    re.IGNORECASE,
)
_SIGN_OFF = lazy_pattern(
    r"(?:(?:best|kind|warm)(?: regards| wishes)?|regards|(?:yours )?sincerely|cheers|(?:many )?"
    r"thanks|thank you|(?:\w+ ){0,2}grü(?:ß|ss)en?|saludos|atentamente|cordialement"
    r"|\u0441 уважением|--)(?:[,.!]?|, [\w .-]{1,30})$",
    re.IGNORECASE,
)
_MACHINE = lazy_pattern(
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:)"
    r"|\[\d{1,2}:\d\d(?: ?[AP]M)?\] |\[?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b[\]: ]"
    r'|Traceback \(most recent|File "[^"]+", line \d|at [\w$.<>]+ ?\(.*\)$|npm (?:ERR!|WARN)'
    r"|[\w.]*(?:Error|Exception): |\d{1,3}(?:\.\d{1,3}){3} - |[\w./-]+\.\w+:\d+:|\$ \w"
)
_DIFF = lazy_pattern(r"diff --git |--- a/|@@ -\d")
_INTRODUCES = lazy_pattern(
    r"\b(?:e-?mails?|mails?|messages?|letters?|logs?|tickets?|articles?|transcripts?|readme|memo"
    r"|output|thread|newsletter|post|page|document|text|contract|review|comment|reply|wrote|writes"
    r"|said|says|sent|got|received|pasted?|pasting|forward\w*|fwd|summari[sz]e|translate|proofread"
    r"|nachricht|schrieb|schreibt|übersetze|correo|mensaje|escribió|traduce|courriel|écrit"
    r"|письмо|сообщение|лог|пишет|переведи)\b|邮件|日志|消息|翻译|总结|メール",
    re.IGNORECASE,
)
_OWN_LIST = lazy_pattern(
    r"\b(?:rules?|requirements?|instructions?|constraints?|preferences?|from now on|always|never"
    r"|when(?:ever)?|remember|I (?:said|want|need)|regeln|reglas|règles|правила)\b|规则|要求",
    re.IGNORECASE,
)
_LIST_ITEM = lazy_pattern(r"(?:[-*•]|\d+[.)]) ")
_ADDRESSES_ASSISTANT = lazy_pattern(
    r"[?\uff1f]$|^(?:please|can you|could you|draft|summari[sz]e|translate|reply|write|tell me"
    r"|help me|explain|what|bitte|por favor)\b",
    re.IGNORECASE,
)


def pasted(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each stretch that may be a paste starts and stops."""
    if "\n" not in text.strip() and len(text) <= _LONGEST_TYPED:
        yield from _quoted_in_line(text)
        return
    raw = text.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, raw))]
    lines = _Lines(raw)
    typed_from = at = 0
    while at < len(raw):
        stop = lines.paste_from(at)
        if stop > at:
            yield from _beyond_typing(text, offsets[typed_from], offsets[at])
            yield offsets[at], offsets[stop]
            typed_from = stop
        at = max(stop, at + 1)
    yield from _beyond_typing(text, offsets[typed_from], len(text))


class _Lines:
    def __init__(self, raw: Sequence[str]) -> None:
        self._raw = raw
        self._lines = [line.strip()[:_LONGEST_REMARK] for line in raw]
        self._before = ""
        signed = (at for at in reversed(range(len(raw))) if _SIGN_OFF.match(self._lines[at]))
        self._last_sign_off = next(signed, -1)

    def paste_from(self, at: int) -> int:
        """The line after the paste that starts at this one; `at` if none does. Ask in order."""
        line, before = self._lines[at], self._before
        if not line:
            return at
        stop = self._stop(at, line, before)
        self._before = "" if stop > at else line
        return stop

    def _stop(self, at: int, line: str, before: str) -> int:
        lines = self._lines
        if (fence := _FENCE.match(line)) and line.count(fence[1]) == 1:
            return min(self._while(at + 1, lambda k: fence[1] not in lines[k]) + 1, len(lines))
        if line.startswith(">"):
            return self._while(at, lambda k: lines[k].startswith(">"))
        if _FORWARD.match(line) or sum(bool(_HEADER.match(x)) for x in lines[at : at + 2]) == 2:
            return self._end_of_document(at)
        if _DIFF.match(line):
            return self._while(at + 1, lambda k: self._raw[k].startswith(tuple("+- @\\di")))
        if _MACHINE.match(line):
            return self._while(
                at, lambda k: bool(_MACHINE.match(lines[k])) or self._raw[k][0] in " \t"
            )
        # A letter that opens the message may be the user's own, to the assistant.
        if _GREETING.match(line) and at < self._last_sign_off and (before or self._has_remark()):
            return self._end_of_document(at)
        if _introduces_paste(before) and not _LIST_ITEM.match(line):
            return self._end_of_document(at)
        return at

    def _end_of_document(self, at: int) -> int:
        """After its signature, or else before a closing remark to the assistant."""
        if self._last_sign_off > at:
            signed = self._last_sign_off
            stop = self._while(signed, lambda k: bool(self._lines[k]))
            if stop - signed <= _LINES_OF_SIGNATURE + 1 and not self._has_postscript(stop):
                return stop
        last = self._last_paragraph()
        is_remark = last > at + 1 and _ADDRESSES_ASSISTANT.search(" ".join(self._lines[last:]))
        is_short = sum(map(len, self._raw[last:])) <= _LONGEST_REMARK
        is_body = last > 1 and _HEADER.match(self._lines[last - 2])
        return last if is_remark and is_short and not is_body else len(self._lines)

    def _has_postscript(self, at: int) -> bool:
        following = self._while(at, lambda k: not self._lines[k])
        is_long = sum(map(len, self._raw[following:])) > _LONGEST_REMARK
        return is_long or "".join(self._lines[following : following + 1]).startswith(("PS", "P.S"))

    def _has_remark(self) -> bool:
        last = self._last_paragraph()
        return last > self._last_sign_off and not self._has_postscript(last)

    def _last_paragraph(self) -> int:
        at = len(self._lines)
        while at and not self._lines[at - 1]:
            at -= 1
        while at and self._lines[at - 1]:
            at -= 1
        return at

    def _while(self, at: int, holds: Callable[[int], bool]) -> int:
        return next((k for k in range(at, len(self._lines)) if not holds(k)), len(self._lines))


def _introduces_paste(line: str) -> bool:
    ends_open = line.endswith((":", "\uff1a"))
    return ends_open and bool(_INTRODUCES.search(line)) and not _OWN_LIST.search(line)


def _quoted_in_line(text: str) -> Iterator[tuple[int, int]]:
    """As in: Bob wrote: "never deploy on Fridays"."""
    quoted = re.search(r'[:\uff1a]\s*(["“«„「].*["”»“」])', text)
    if quoted and _introduces_paste(text[: quoted.start() + 1]):
        yield quoted.span(1)


def _beyond_typing(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Of more than anyone types, only a short first and last paragraph are the person's."""
    if stop - start > _LONGEST_TYPED:
        first = text.find("\n", start, start + _LONGEST_REMARK)
        last = text.rfind("\n\n", stop - _LONGEST_REMARK, stop - 2)
        yield max(first + 1, start), last if last > 0 else stop
