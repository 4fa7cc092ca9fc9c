"""Find the credentials that have a shape or a place of their own, whatever they are called.

Each pattern starts at the head of a word or at a fixed string, and reads a bounded stretch or
stops before its own next start. The time is therefore linear in the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..regex import lazy_pattern
from .values import Credential, is_reference

# In JSON, the "n" of an escaped line break touches the word after it.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_ISSUED = (
    r"sk-(?=[\w-]*\d)[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"sk-(?:ant|proj|or|svcacct)-[\w-]{16,}|sk-[A-Za-z]{32,}",
    r"[sr]k_(?:live|test)_\w{16,}|whsec_\w{24,}",  # Stripe
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    r"(?:gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|soat|ffct|wt)-|GR1348941)[\w.-]{19,}\w",
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8|do[po]_v1|lin_api|ntn|shpat|sk|fal|bb_live|am|exa|syt|retaindb|mem0|brv|fw"
    r"|fpk)_(?=[A-Za-z]*\d|[A-Za-z]{30})[A-Za-z0-9]{20}[\w-]*",
    r"(?:xai|pplx|tvly|nvapi|fc|hsk|fw|pypi|pk-lf)-(?=[\w-]{0,40}?[A-Za-z0-9]{20})(?=[\w-]*\d)[\w-]{28,}",
    r"gAAAA[\w-]{40,}=*|hv[sb]\.[\w-]{24,}",  # Fernet, Vault
    r"SG\.[\w-]{20,}(?:\.[\w-]{20,})?",  # SendGrid
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]*\d)[\w-]{27,}",  # Discord
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",  # JSON Web Token
)
_ISSUED_KEY = lazy_pattern(f"{_WORD_START}(?:{'|'.join(_ISSUED)})", re.ASCII)
_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\w\s+/=\\:,.|]|-(?!----)){16,}-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[rn]){1,20}[A-Za-z0-9+/=]{40,})+)"  # cut off before its end
)

_QUOTE = r"""\\?["']"""
# The rest of one command, which may go on after a backslash at a line's end.
_ARGUMENTS = r"(?:[^\n|;&\\]|\\{1,3}[n\n](?= )|\\[^n\n]){0,300}?"
_VALUE = r"""(?P<value>(?<=["'])[^"'\\\n]{3,200}(?=\\?["'])|[^\s"'`\\]{3,200})"""
_ARGUMENT = rf"(?:{_QUOTE})?{_VALUE}"
_USER = r"""[^\s:%"'`/]{0,100}"""

# A program's short option for a password is named by nothing but the program.
_PASSWORD_OPTIONS = {
    "mysql mysqldump mysqladmin mariadb 7z 7za unrar": "-p",
    "sshpass": "-p ?",
    "mongo mongosh mongodump mongorestore": "-p +",
    "login": "-p +",  # docker, podman, helm, az and oc
    "redis-cli valkey-cli": "-a +",
    "ldapsearch ldapadd ldapmodify ldapwhoami": "-w +",
    "sqlcmd bcp ipmitool zip unzip mosquitto_pub mosquitto_sub": "-P +",
    "smbclient rpcclient": f"-U +(?:{_QUOTE})?{_USER}%",
    "curl": f"(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =])(?:{_QUOTE})?{_USER}:",
    "http https xh": f"(?:-a|--auth)[ =](?:{_QUOTE})?{_USER}:",
    "openssl": r"(?:-k +|-pass(?:in|out)? +pass:)",
    "htpasswd": r"-[a-zA-Z]*b[a-zA-Z]* +(?:\S+ +){1,2}(?=\S+ *(?:$|\n|\\n))",
}
_IN_A_COMMAND, _IN_A_URL = "a password on a command line", "a password in a URL"
# Each row has a fixed start and the pattern that follows it. A pattern is compiled only when a
# text holds its start, as compiling them all would take longer than a short command does.
_PLACES = [
    *(
        (program, rf"(?<![\w.-]{program})(?= ){_ARGUMENTS} {option}{_ARGUMENT}", _IN_A_COMMAND)
        for programs, option in _PASSWORD_OPTIONS.items()
        for program in programs.split()
    ),
    ("echo ", rf"(?:{_QUOTE})?{_USER}:{_VALUE}(?:{_QUOTE})? *\|[ a-z]*chpasswd", _IN_A_COMMAND),
    (
        "echo ",
        rf"(?:-n )?{_ARGUMENT}(?:{_QUOTE})? *\|{_ARGUMENTS}(?:sudo -S|--password-stdin)",
        _IN_A_COMMAND,
    ),
    ("ConvertTo-SecureString ", rf"(?:-String )?{_QUOTE}{_VALUE}", _IN_A_COMMAND),
    ("://", r"""[^\s/:@"']{0,100}:(?P<value>[^\s/@"'][^\s/"']{0,200})@""", _IN_A_URL),
    ("://", r"(?P<value>(?=[A-Za-z]*\d)[A-Za-z0-9]{20,200})@", _IN_A_URL),
    *(
        (start, rf"(?i:(?:with \w+ )?by ){_QUOTE}{_VALUE}", "a password in SQL")
        for start in ("IDENTIFIED ", "identified ")
    ),
    *(
        (start, rf"{_QUOTE}[\w.@-]{{1,100}}{_QUOTE}, ?{_QUOTE}{_VALUE}", "a login's password")
        for start in ("auth=(", "BasicAuth(", "DigestAuth(", ".login(", "Credential(")
    ),
    (":5432:", rf"[\w*-]{{1,64}}:[\w*-]{{1,64}}:{_VALUE}", "a line of .pgpass"),
    ("hooks.slack.com/services/", r"(?P<value>[\w/-]{20,})", "a webhook's address"),
    (".com/api/webhooks/", r"(?P<value>[\w/-]{20,})", "a webhook's address"),
]
_HEADER = lazy_pattern(
    rf"\b(?:bearer |authorization(?:{_QUOTE})?: ?(?:{_QUOTE})?(?:(?:basic|token|bot) )?"
    r"|cookie: ?[\w.-]{1,64}=)(?P<value>[\w.~+/=%-]{11,}[\w~+/=-])",
    re.IGNORECASE | re.ASCII,
)
_WORD = lazy_pattern(r"[A-Za-z][A-Za-z_.-]*")


def shaped_credentials(text: str) -> Iterator[Credential]:
    """Find issued keys, private keys, and passwords in URLs, headers and command lines."""
    for pattern, reason in ((_ISSUED_KEY, "an API key"), (_PRIVATE_KEY, "a private key")):
        yield from (Credential(*found.span(), reason) for found in pattern.finditer(text))
    for found in _HEADER.finditer(text):
        value = found["value"]
        if not is_reference(value) and not (_WORD.fullmatch(value) and value[1:].islower()):
            yield Credential(*found.span("value"), "an authorisation header")
    for start, rest, reason in _PLACES:
        if start in text:
            for found in re.finditer(re.escape(start) + rest, text):
                if not is_reference(found["value"]):
                    yield Credential(*found.span("value"), reason)
