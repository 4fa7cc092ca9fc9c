"""Steps as Hermes' tools return them, and a way to have them folded."""

import json

from ..support import filler, step, text_of


def call(name, result, suffix="", **arguments):
    return step(json.dumps(result) + suffix, name=name, arguments=arguments)


def read(path, text, offset=1, suffix="", **arguments):
    numbered = "\n".join(f"{n}|{line}" for n, line in enumerate(text.split("\n"), offset))
    return call("read_file", {"content": numbered}, suffix, path=path, offset=offset, **arguments)


def patch(path, old, new):
    return call("patch", {"success": True}, path=path, old_string=old, new_string=new)


def run(command, output="", code=0, suffix=""):
    return call("terminal", {"output": output, "exit_code": code}, suffix, command=command)


def fold(chat):
    """Push all that came before out of the newest tokens, and fold it."""
    chat.turn(f"Carry on, part {len(chat.requests)}.", run("make", filler(12_000)))
    chat.governor.request_fold("flush")
    return chat.turn("And next?")


def much_later(chat):
    """The text of a request after several folds and a restart."""
    fold(chat)
    fold(chat)
    chat.restart()
    return text_of(fold(chat))
