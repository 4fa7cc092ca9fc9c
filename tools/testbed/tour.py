"""The demo's opening, in Hermes' terminal: an evening's work, a fold, and the next morning."""

from __future__ import annotations

import re
import time
from textwrap import indent

from .chat import log_lines
from .hermes import Hermes, Turn
from .home import Home
from .provider import Call, Reply

OLD, NEW = "Staging listens on port 5433.", "Staging listens on port 6432."
RULE = "Never touch the invoices table."
SETBACK = "I tried a cache and took it out again: it served stale prices."
CHECKPOINT = f"""\
Goal: Move the billing export to Postgres
Done: export.py reads from Postgres
Failed: A cache served stale prices, and was taken out
Instruction: "{RULE}"
Open: March is not backfilled yet
Next: Backfill March"""

_MOST_LOGS = 12
_CHECKPOINT_SECONDS = 60


class DemoFailed(Exception):
    pass


def tour(home: Home) -> None:
    settings = {"checkpoints": True}
    home.configure({"approvals": {"destructive_slash_confirm": False}, "magic_hermes": settings})
    home.provider.checkpoint = lambda _: Reply(CHECKPOINT)
    with Hermes(home, "cli") as hermes:
        _work(hermes)
        _fold(hermes, home)
        _next_morning(hermes, home)


def checked(turn: Turn) -> Turn:
    if turn.failed or any(request.rejection for request in turn.requests):
        raise DemoFailed(f"a turn failed, or a request was refused: {turn.reply}")
    return turn


def _work(hermes: Hermes) -> None:
    print("\n1. An evening's work")
    write = Call("write_file", {"path": "export.py", "content": "ENGINE = 'postgres'\n"})
    reply = f"The export now reads from Postgres. {SETBACK}"
    _say(hermes, f"Move the billing export to Postgres. {RULE}", write, reply=reply)
    save = {"action": "write", "category": "CONFIG_VALUES", "content": OLD}
    saved = _say(hermes, f"Remember: {OLD}", Call("ctx_memory", save), reply="Saved.")
    [number, *_] = re.findall(r"(?:#|ID: )(\d+)", saved.requests[-1].results[0])
    change = Call("ctx_memory", {"action": "update", "ids": [int(number)], "content": NEW})
    _say(hermes, "I was wrong, staging is on port 6432.", change, reply="Corrected.")


def _fold(hermes: Hermes, home: Home) -> None:
    print("\n2. Long logs fill the window, and old messages are folded")
    for number in range(1, _MOST_LOGS):
        (home.project / f"{number}.log").write_text(log_lines(600, f"run{number}"))
        read = Call("read_file", {"path": f"{number}.log", "limit": 600})
        _say(hermes, f"Check log {number}.", read, reply="March is not backfilled yet.")
        sizes = [request.tokens for request in home.provider.requests]
        if (largest := max(sizes)) > sizes[-1]:
            break
    sent = home.provider.requests[-1].text
    if largest == sizes[-1] or RULE not in sent:
        raise DemoFailed("nothing was folded, or the fold lost the user's rule")
    print(f"  The request went from {largest:,} to {sizes[-1]:,} tokens. It still says:")
    _show(sent, RULE, SETBACK)


def _next_morning(hermes: Hermes, home: Home) -> None:
    print("\n3. The next morning, in a new conversation\n  > /new", flush=True)
    hermes.say("/new")
    deadline = time.monotonic() + _CHECKPOINT_SECONDS
    while not home.query(home.journal, "SELECT 1 FROM checkpoints"):
        if time.monotonic() > deadline:
            raise DemoFailed("no checkpoint was written")
        time.sleep(0.2)
    reply = "The export reads from Postgres. Next is the backfill of March."
    sent = _say(hermes, "Morning, where were we?", reply=reply).requests[0].text
    if NEW not in sent or "Backfill March" not in sent or re.search(r"\b5433\b", sent):
        raise DemoFailed("the new conversation lacks the next step or the correction")
    print("  The model was sent its own notes, and the new port but not the old one:")
    _show(sent, "Goal: ", "Done: ", "Open: ", "Next: ", NEW)
    shown = hermes.say("/ctx-recap").shown.strip()
    print(f"  > /ctx-recap\n{indent(shown, '    ')}", flush=True)


def _say(hermes: Hermes, text: str, *calls: Call, reply: str) -> Turn:
    turn = checked(hermes.say(text, *(Reply(calls=[call]) for call in calls), reply))
    print(f"  > {text}\n    {turn.reply}", flush=True)
    return turn


def _show(sent: str, *parts: str) -> None:
    """Print the lines of a request that hold one of these parts."""
    for line in sent.splitlines():
        if any(part in line for part in parts):
            print(f"    | {line}")
