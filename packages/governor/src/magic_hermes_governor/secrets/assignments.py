"""Find the values that config files, source code and command lines give a secret's name.

Code names a secret far more often than it spells one out. So the less a name and its syntax say,
the more the value must look like a secret itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum

from ..regex import lazy_pattern
from .values import Credential, is_identifier, is_random, is_reference

_QUOTE = r"""\\{0,3}["'`]"""
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
_NOUN = r"(?i:pass(?:w(?:or)?d|phrase|code)?|pwd?|psk|pin|secret|token|credentials?|key|auth)"
_ASSIGNMENT = lazy_pattern(
    rf"(?P<noun>{_NOUN})(?P<suffix>(?:(?!{_NOUN})\w){{0,24}})(?P<closing>{_QUOTE}\]?)?"
    r"(?P<sign>"
    rf"(?:{_BREAK}[ \t]{{0,40}}value: | value=)"  # Kubernetes and XML name the value "value"
    rf"|(?:: [\w&\[\]]{{3,20}}| string) ?= ?(?=[a-z@]?{_QUOTE})"  # a typed declaration
    rf"|: [|>]-?{_BREAK}[ \t]{{1,40}}"  # YAML's block
    r"|[ \t]{0,24}(?::=|=>|:-|\?=|=(?!=)|:(?!:)|：)[ \t]{0,24}|, ?|[(>]| {1,24})"
    rf"(?=(?:[a-z@]?(?P<quote>{_QUOTE})(?![\s,:+)\]}}])"
    r"""(?P<quoted>(?:(?!(?P=quote))(?:[^\\\n"]|\\\\\\"|\\[^n]|"(?=\w))){3,300})(?P=quote)"""
    rf"|(?:{_QUOTE})?"
    r"""(?P<bare>(?:(?![;&,](?:[\w ]{1,30}=|[\s"\\]|$)|</)[^\s"'`\\，。；]"""
    r"""|'(?=\w)|\\{1,2}(?=[^\Wnrtu])){4,300})))"""
)
_PREFIX = lazy_pattern(r"(?:\\[nrt])?([\w.-]*)\Z")
_PREFIX_CHARS = 60
_KINDS_OF_KEY = lazy_pattern(
    r"(?:api|access|secret|private|auth|signing|encryption|account|master|licen[cs]e|shared)"
    r"[ _.-]?\Z",
    re.IGNORECASE,
)
_ONE_WORD = lazy_pattern(r"(?:require|master|root|store|key|db|ssh|user|admin)\Z", re.IGNORECASE)
_SETS_A_VARIABLE = lazy_pattern(r"(?:\b(?:ENV|ARG|setx?|setenv)|set -g?x|\blogin \S+)(?:\s|\\n)+\Z")
_LINE_START = lazy_pattern(r'(?:\A"?|": ?"|\n|\\n|\d\|)[ \t]*(?:[-#] )?\Z')
_LINE_END = lazy_pattern(r"""[ \t]*(?:\Z|[\r\n#"`]| ;|\\[rn])""")
_LOOKUP = lazy_pattern(r"[a-z_][\w.]*(?:[(\[]|\(.*\)|\.[A-Z_]{3,})")
_EXPRESSION = lazy_pattern(
    r"[&*!(\[]*[A-Za-z_][A-Za-z_]*\d{0,3}(?:(?:\??\.|::|->)[A-Za-z_]\w*)*[(\[<]"  # a call
    r"|[&*!]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_\d]*)+(?<!\d\d)[!)}\]]*$"  # a field
    r"|[(\[{&*!|>]|\w*(?:Str|String|Bytes|Type|Field)$"
)
_VARIABLE = lazy_pattern(r"(?:[a-z]*(?:_[a-z]+\d?|[A-Z][a-z]+)+|[A-Za-z_]+[)}\]]+)")
_MENTIONS_A_PASSWORD = lazy_pattern(r"pass ?(?:w|phrase|code)", re.IGNORECASE)
_SYMBOL_INSIDE = lazy_pattern(r"\w[@#$%^&*+!]")


class _Strength(IntEnum):
    """How much a name says about its value."""

    NOTHING = 0
    WEAK = 1
    """As `token` or `password_hash` do: the value must look random."""
    SECRET = 2
    """As `api_key` does: the value must not look like the name of something."""
    PASSWORD = 3
    """Any literal counts."""


def assigned_credentials(text: str) -> Iterator[Credential]:
    """Find each literal value that is assigned to the name of a secret."""
    for found in _ASSIGNMENT.finditer(text):
        site = _Site(text, found)
        if site.is_secret():
            yield Credential(site.start, site.start + len(site.value), f"the value of {site.name}")


class _Site:
    """One name, the sign after it, and its value."""

    def __init__(self, text: str, found: re.Match[str]) -> None:
        lead = text[max(found.start() - _PREFIX_CHARS, 0) : found.start()]
        prefix = _PREFIX.search(lead)
        self._prefix = prefix[1] if prefix else ""
        self._before = lead[: len(lead) - len(self._prefix)]
        self._text, self._found, self._sign = text, found, found["sign"]
        self._is_quoted = found["quoted"] is not None
        self.name = self._prefix + found["noun"] + found["suffix"]
        self.start = found.start("quoted" if self._is_quoted else "bare")
        self.value = found["quoted"] or re.sub(r"(?<!\.)\.$", "", found["bare"])
        if self._sign == ":-":  # the shell's default, as in ${NAME:-value}
            self.value = self.value.partition("}")[0]

    def is_secret(self) -> bool:
        strength = min(self._strength_of_name(), self._strength_of_syntax())
        value = self.value
        if not strength or len(value) < 4 or is_reference(value) or self._is_code():
            return False
        if value.isdigit():  # masking a JSON number would break the JSON
            is_json = self._found["closing"] and not self._is_quoted
            return strength is _Strength.PASSWORD and not is_json
        if " " in value:  # a label or a message, unless it is a passphrase
            return strength is _Strength.PASSWORD and not _MENTIONS_A_PASSWORD.search(value)
        if strength is _Strength.WEAK:
            return self._looks_secret()
        is_name = is_identifier(value) and not self._is_environment()
        return strength is _Strength.PASSWORD or (len(value) >= 6 and not is_name)

    def _looks_secret(self) -> bool:
        if self._found["noun"].lower().startswith("p"):
            has_symbol = _SYMBOL_INSIDE.search(self.value) and len(self.value) >= 8
            return is_random(self.value, 6) or bool(has_symbol)
        is_loose = self._sign.isspace() or self._found["suffix"]
        is_long = len(self.value) >= 20 and not (is_loose or _VARIABLE.fullmatch(self.value))
        has_both_cases = self.value.isalpha() and not (self.value.islower() or self.value.isupper())
        return is_random(self.value, 16 if is_loose else 10) or (is_long and has_both_cases)

    def _strength_of_name(self) -> _Strength:
        written, suffix, prefix = self._found["noun"], self._found["suffix"], self._prefix
        noun = written.lower()
        starts_a_part = not prefix[-1:].isalpha() or (written[0].isupper() and prefix[-1].islower())
        if noun == "key":
            strength = self._strength_of_key(starts_a_part)
        elif len(noun) <= 4 and not starts_a_part and not _ONE_WORD.search(prefix):
            return _Strength.NOTHING  # as in "compass" and "oauth"
        elif noun.startswith("p") and noun != "pin":
            is_alone = len(noun) <= 4 and not prefix and self._sign != "=" and not self._is_quoted
            strength = _Strength.WEAK if is_alone else _Strength.PASSWORD
            if is_alone and written.isupper():
                return _Strength.NOTHING  # a test runner's "PASS: name"
        elif noun == "pin":
            strength = _Strength.PASSWORD if self.value.isdigit() else _Strength.NOTHING
        else:
            is_qualified = prefix and (self._is_environment() or _KINDS_OF_KEY.search(prefix))
            is_secret = noun == "secret" or (noun == "token" and is_qualified)
            strength = _Strength.SECRET if is_secret else _Strength.WEAK
        if suffix[:1].islower():  # another word, as in "passed", "tokenizer" and "author"
            return _Strength.NOTHING
        return min(strength, _Strength.WEAK) if suffix.strip("_0123456789") else strength

    def _strength_of_key(self, starts_a_part: bool) -> _Strength:
        if _KINDS_OF_KEY.search(self._before + self._prefix):
            return _Strength.SECRET
        is_setting = self._is_environment() and self._prefix and "PUB" not in self._prefix
        is_parameter = self._before.endswith(("?", "&")) and self._sign == "="
        return _Strength(bool(starts_a_part and (is_setting or is_parameter)))

    def _strength_of_syntax(self) -> _Strength:
        sign, before = self._sign.strip(), self._before
        if self._found["closing"] and sign in ("", ">", "("):
            return _Strength.NOTHING
        if sign == ">":
            is_element = before.endswith("<") and self._follows("</")
            return _Strength.PASSWORD if is_element else _Strength.NOTHING
        if sign in (",", "("):  # as in define("DB_PASSWORD", "value") and setPassword("value")
            is_argument = sign == "(" or re.search(rf"\w\( ?{_QUOTE}\Z", before)
            if not (self._is_quoted and is_argument):
                return _Strength.NOTHING
            is_setter = self.name.rpartition(".")[2].lower().startswith(("set", "with", "pass"))
            is_plain = is_setter if sign == "(" else self._is_environment()
            return _Strength.PASSWORD if is_plain else _Strength.WEAK
        if not sign:
            is_sql = self._is_quoted and self._found["quote"] == "'" and self.name == "PASSWORD"
            is_directive = _ONE_WORD.match(self._prefix) and self._is_whole_line()
            is_option = self.name.startswith("-") and (self._is_quoted or not self._is_in_prose())
            is_plain = is_sql or is_directive or is_option or _SETS_A_VARIABLE.search(before)
            return _Strength.PASSWORD if is_plain else _Strength.WEAK
        is_plain = self._is_quoted or self._sign == "=" or sign == ":-" or "value" in sign
        is_setting = self._is_whole_line() or (self._is_environment() and "_" in self.name)
        return _Strength.PASSWORD if is_plain or is_setting else _Strength.WEAK

    def _is_code(self) -> bool:
        """Tell whether a value without quotes is an expression or a variable."""
        is_shell = self._sign == "=" and (self.name.startswith("-") or self._is_environment())
        if self._is_quoted:
            return False
        if is_shell and not re.search(r"[(,] ?\Z", self._before):
            return _LOOKUP.fullmatch(self.value) is not None
        if _LOOKUP.fullmatch(self.value) or _EXPRESSION.match(self.value):
            return True
        is_argument = self._sign == "=" and (
            self._follows(",") or re.search(r"[(,] ?\Z", self._before)
        )
        if is_argument and re.fullmatch(r"[A-Za-z_]+\d?[)}\]:]*", self.value):
            return True
        is_statement = "=" in self._sign and (self._sign != "=" or self.name.islower())
        return is_statement and _VARIABLE.fullmatch(self.value) is not None

    def _is_environment(self) -> bool:
        return self.name.isupper()

    def _is_whole_line(self) -> bool:
        is_last = _LINE_END.match(self._text, self.start + len(self._found["bare"] or ""))
        is_member = self.name.startswith(("self.", "this."))
        return bool(is_last and _LINE_START.search(self._before)) and not is_member

    def _is_in_prose(self) -> bool:
        """Tell whether an option is being described, as in "the --password flag"."""
        described = re.search(r"(?:\b(?:[Tt]he|an?|with|use)|-\w,) \Z", self._before)
        is_help = self.value.isupper() or len(self._sign) > 1
        return self.value.isalpha() and (is_help or described is not None)

    def _follows(self, text: str) -> bool:
        return self._text.startswith(text, self.start + len(self.value))
