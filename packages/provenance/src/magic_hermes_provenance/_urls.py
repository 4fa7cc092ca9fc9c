"""Compare git URLs, and make them safe to show."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

_SCHEMES = {"https", "http", "ssh", "git", "git+ssh", "ssh+git"}
_HOST_ALIASES = {"ssh.github.com": "github.com", "www.github.com": "github.com"}
_SCP_STYLE = re.compile(r"(?:[^/:@]+@)?(?P<host>\[[^/\]]+\]|[^/:@]{2,}):(?P<path>(?!:).*)")

# A token is as often the user name as the password, so only the user `git` is left showing.
_SECRETS = [
    (re.compile(r"(?<=://)(?!git@[^@\s]*(?:\s|$))(?:[^\s/]*:\S*|[^\s/]*)@"), "***@"),
    (re.compile(r"""(?<![^\s'"=])(?!git@)[^\s/@'"=]+@(?=[^\s/:]+:)"""), "***@"),
    (re.compile(r"""([?&][\w-]+=)[^\s&'"]+"""), r"\1***"),
]


def matches_pin(url: str, pin: str) -> bool:
    """Compare a URL with the pin as maestro does, which drops `.git` anywhere in it."""
    return url.strip().lower().replace(".git", "") == pin.strip().lower().replace(".git", "")


def identity(url: str, base: Path) -> tuple[str, str]:
    """Return the host and path that `url` names. Local paths start from `base`."""
    url = url.strip()
    if url.startswith("file://"):
        return _local(unquote(url.removeprefix("file://")), base)
    if "://" in url:
        return _from_scheme(url)
    if scp := _SCP_STYLE.fullmatch(url):
        return _hosted(scp["host"].strip("[]"), scp["path"])
    return _local(url, base)


def is_https(url: str) -> bool:
    return url.strip().lower().startswith("https://")


def displayable(text: str) -> str:
    """Put `text` on one line, with credentials masked and control characters spelled out."""
    for secret, mask in _SECRETS:
        text = secret.sub(mask, text)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _from_scheme(url: str) -> tuple[str, str]:
    opaque = ("?", url)
    try:
        parts = urlsplit(url)
    except ValueError:
        return opaque
    # Parsers disagree on where the host ends when a backslash or `#` is involved.
    if parts.scheme not in _SCHEMES or not parts.hostname or re.search(r"[\\#\s]", url):
        return opaque
    return _hosted(parts.hostname, parts.path)


def _hosted(host: str, path: str) -> tuple[str, str]:
    host = host.lower()
    return _HOST_ALIASES.get(host, host), path.lower().strip("/").removesuffix(".git")


def _local(path: str, base: Path) -> tuple[str, str]:
    return "", os.path.realpath(base / path).removesuffix(".git").rstrip(os.sep)
