"""Offer to name the gateway accounts that belong to whoever installs us."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from magic_hermes_governor.hermes_db import host_sessions, place_of

from ..profile.config_file import read_dotenv
from .progress import Progress

_ALLOWED_USERS = re.compile(r"([A-Z]+)_ALLOWED_USERS")
_WHY = "Only owners get your personal memories and, once two people use the gateway, USER.md."


def choose_owners(home: Path, progress: Progress, *, may_ask: bool) -> list[str]:
    """Ask which of the gateway's accounts are the user's. Without a terminal, say how to tell."""
    if not (accounts := gateway_accounts(home)):
        return []
    if not (may_ask and progress.is_interactive):
        progress.warn(
            f"magic_hermes.owners is not set. {_WHY} Name each account of yours with"
            f" `magic-hermes install --owner PLATFORM:ID`; Hermes knows {', '.join(accounts[:10])}."
        )
        return []
    numbered = {str(number): account for number, account in enumerate(accounts, 1)}
    progress.show(f"Your gateway knows these accounts. {_WHY}")
    for number, account in numbered.items():
        progress.show(f"  {number}. {account}")
    with suppress(EOFError):
        while typed := input("Which are yours? (numbers, or Enter for none) ").replace(",", " "):
            chosen = [numbered.get(word, word) for word in typed.split()]
            if set(chosen) <= set(accounts):
                return list(dict.fromkeys(chosen))
            progress.show(f"Give numbers from 1 to {len(accounts)}.")
    return []


def gateway_accounts(home: Path) -> list[str]:
    """List the people whom the gateway allows by id, and then those who have written to it."""
    allowed = [
        f"{platform[1].lower()}:{user.strip()}"
        for name, users in read_dotenv(home).items()
        if (platform := _ALLOWED_USERS.fullmatch(name)) and platform[1] != "GATEWAY"
        for user in users.split(",")
        if user.strip() not in ("", "*")
    ]
    places = filter(None, map(place_of, host_sessions(home)))
    seen = [place.person for place in places if place.is_messaging and place.person]
    return list(dict.fromkeys([*allowed, *seen]))
