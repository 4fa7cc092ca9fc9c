"""Mask what looks like a credential. This is a heuristic: a secret of no known shape gets through.

Each pattern starts only at the head of a word or at a fixed string, and stops before its own next
start, so the time is linear in the text. Masking twice changes nothing more, and JSON stays JSON.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .passwords import password_spans

MASK = "[redacted]"

# In JSON, the "n" of an escaped line break touches the word after it.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_ISSUED = (
    r"sk-(?=[\w-]*\d)[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"sk-(?:ant|proj|or|svcacct)-[\w-]{16,}|sk-[A-Za-z]{32,}",
    r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|glpat-[\w-]{20,}",
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8|dop_v1|lin_api|ntn|shpat)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx|tvly|nvapi)-(?=[\w-]*\d)[\w-]{28,}|pypi-Ag[\w-]{40,}",
    r"SG\.[\w-]{20,}\.[\w-]{20,}",  # SendGrid
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]*\d)[\w-]{27,}",  # Discord
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",  # JSON Web Token
)
_TOKEN = re.compile(f"{_WORD_START}(?:{'|'.join(_ISSUED)})", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\w\s+/=\\:,.|]|-(?!----)){16,}-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[rn]){1,20}[A-Za-z0-9+/=]{40,})+)"  # cut off before its end
)
_AFTER_A_LEAD = re.compile(
    r"(?P<lead>://[^\s/:@\"']{0,100}:(?=[^\s/@\"'$<{*\[][^\s/\"']{0,200}@)"  # a URL's password
    r"|hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)"
    r"(?:(?<=:)[^\s/\"']{1,201}(?=@)|[\w/-]{20,})"
)
_AUTHORIZATION = re.compile(
    r"(?P<lead>\b(?:bearer |authorization\\?[\"']?: ?\\?[\"']?(?:basic|token) ))"
    r"(?P<value>[\w.~+/=-]{12,})",
    re.IGNORECASE | re.ASCII,
)
_ASSIGNMENT = re.compile(
    r"(?P<lead>(?P<name>passw(?:or)?d|passphrase|secret|token|credentials?|(?<=_)(?:pwd|pass)"
    r"|(?:api|access|secret|private|auth|signing|encryption|account)[ _-]?key)"
    r"(?:\\?[\"'])?(?P<sign>[ \t]{0,8}[=:：][ \t]{0,8}| is:? | )(?P<quote>\\?[\"'`])?)"
    r"(?P<value>[^\s\"'`\\,;&()\[\]{}<>，。；]{4,})(?P<next>[(\[{<])?",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"[$%*./~=]|\w+://|[A-Z_]+\d?$|[a-z_]\w*(?:\.[A-Za-z_]\w*)+$|(?i:your|xxx)")
_IDENTIFIER = re.compile(r"[a-z]+\d{0,4}(?:[_-](?:[a-z]+\d{0,4}|\d{1,3}))+")
_NO_VALUE = {"none", "null", "true", "false", "string", "password", "required", "redacted"}


def mask(text: str) -> str:
    text = _TOKEN.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    text = _AFTER_A_LEAD.sub(rf"\g<lead>{MASK}", text)
    text = _AUTHORIZATION.sub(_mask_authorization, text)
    text = _ASSIGNMENT.sub(_mask_assignment, text)
    edges = [0, *(edge for span in password_spans(text) for edge in span), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def secrets_in(text: str) -> set[str]:
    """Those that only the words around them give away, and that are too odd to be a word."""
    found = {text[start:end] for start, end in password_spans(text)}
    assigned = (
        match for match in _ASSIGNMENT.finditer(text) if _mask_assignment(match) != match[0]
    )
    found |= {match["value"].rstrip(".") for match in assigned}
    return {value for value in found if len(value) >= (8 if value.isalpha() else 4)}


def mask_values(text: str, values: Iterable[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        if value in text:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, text)
    return text


def _mask_authorization(match: re.Match[str]) -> str:
    value = match["value"].rstrip(".")
    is_a_word = _REFERENCE.match(value) or re.fullmatch(r"[A-Za-z][a-z_-]*", value)
    return match[0] if is_a_word else match["lead"] + MASK + match["value"][len(value) :]


def _mask_assignment(match: re.Match[str]) -> str:
    value = match["value"] if match["quote"] else match["value"].rstrip(".")
    if match["next"] or not _is_secret(value, match):
        return match[0]
    return match["lead"] + MASK + match["value"][len(value) :]


def _is_secret(value: str, match: re.Match[str]) -> bool:
    """Code names a secret far more often than it spells one out."""
    if _REFERENCE.match(value) or value.lower() in _NO_VALUE:
        return False
    is_password = match["name"].lower().startswith("p") and "key" not in match["name"].lower()
    in_prose = not any(sign in match["sign"] for sign in "=:：")
    in_environment = match["name"].isupper() and match["sign"] == "="
    if value.isdigit():
        return bool(match["quote"]) and is_password  # bare, it may be a JSON number
    if is_password and (in_environment or (match["quote"] and not in_prose)):
        return True
    if not any(character.isdigit() for character in value):
        return len(value) >= 20 and (in_environment or bool(match["quote"])) and not value.islower()
    if is_password:
        return len(value) >= 6 and (match["sign"] != " " or not _IDENTIFIER.fullmatch(value))
    return len(value) >= (16 if in_prose else 10) and not _IDENTIFIER.fullmatch(value)
