"""The demo's opening, in Hermes' terminal: a correction, a recap and a continued conversation."""

from __future__ import annotations

import re
from textwrap import indent

from .hermes import Hermes, Turn
from .home import Home
from .provider import Call, Reply

OLD, NEW = "Staging listens on port 5433.", "Staging listens on port 6432."
RULE = "Never touch the invoices table."


class DemoFailed(Exception):
    pass


def tour(home: Home) -> None:
    home.configure({"approvals": {"destructive_slash_confirm": False}})
    with Hermes(home, "cli") as hermes:
        _work(hermes)
        print("\n2. A recap, made without a model")
        if "Changed: export.py" not in _command(hermes, "/ctx-recap"):
            raise DemoFailed("the recap lacks the file that was written")
        _go_on(hermes)


def checked(turn: Turn) -> Turn:
    if turn.failed or any(request.rejection for request in turn.requests):
        raise DemoFailed(f"a turn failed, or a request was refused: {turn.reply}")
    return turn


def _work(hermes: Hermes) -> None:
    print("\n1. Some work, and a correction")
    _say(
        hermes,
        f"Move the billing export to Postgres. {RULE}",
        Call("write_file", {"path": "export.py", "content": "ENGINE = 'postgres'\n"}),
        Call("ctx_note", {"action": "write", "content": "March is not backfilled yet."}),
        reply="The export now reads from Postgres.",
    )
    save = {"action": "write", "category": "CONFIG_VALUES", "content": OLD}
    saved = _say(hermes, f"Remember: {OLD}", Call("ctx_memory", save), reply="Saved.")
    [number, *_] = re.findall(r"(?:#|ID: )(\d+)", saved.requests[-1].results[0])
    change = Call("ctx_memory", {"action": "update", "ids": [int(number)], "content": NEW})
    _say(hermes, "I was wrong, staging is on port 6432.", change, reply="Corrected.")


def _go_on(hermes: Hermes) -> None:
    print("\n3. A new conversation goes on from there\n  > /new")
    hermes.say("/new")
    _command(hermes, "/ctx-continue")
    sent = _say(hermes, "Where were we?", reply="Next is the backfill.").requests[0].text
    if NEW not in sent or RULE not in sent or re.search(r"\b5433\b", sent):
        raise DemoFailed("the new conversation lacks the rule or the correction")
    print(f'  The model was sent "{RULE}" and "{NEW}", and not the old port.')


def _say(hermes: Hermes, text: str, *calls: Call, reply: str) -> Turn:
    turn = checked(hermes.say(text, *(Reply(calls=[call]) for call in calls), reply))
    print(f"  > {text}\n    {turn.reply}", flush=True)
    return turn


def _command(hermes: Hermes, text: str) -> str:
    shown = hermes.say(text).shown.strip()
    print(f"  > {text}\n{indent(shown, '    ')}", flush=True)
    return shown
