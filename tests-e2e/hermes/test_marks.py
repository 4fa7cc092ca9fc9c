"""A model that imitates one of our marks changes no file."""

from testbed.hermes import Hermes
from testbed.provider import Call, Reply

from ..support import ask_tool, calling

STUB = '[folded output of read_file app.py; 9,100 characters; ctx_expand(ref="m0123456789ab")]'


def test_a_mark_reaches_no_file_unless_the_user_or_the_file_had_it(either):
    app, form = either.project / "app.py", either.project / "form.txt"
    app.write_text("street = 1\n")
    form.write_text("Name: [redacted]\n")
    imitations = [
        Call("write_file", {"path": "app.py", "content": STUB}),
        Call("write_file", {"path": "app.py", "content": "password = '[redacted]'"}),
        Call("patch", {"path": "app.py", "old_string": "1", "new_string": "'[erased]'"}),
        Call("terminal", {"command": "§5§ echo hi > app.py"}),
    ]
    with Hermes(either) as hermes:
        hermes.say("I live at 12 Elm Street.")
        assert either.magic_hermes("erase", "12 Elm Street").returncode == 0
        refusals = hermes.say("Go on.", Reply(calls=imitations)).requests[-1].results
        ask_tool(hermes, "patch", path="form.txt", old_string="]\n", new_string="]\nAge: 3\n")
        ask_tool(hermes, "patch", path="form.txt", old_string=": 3", new_string=": [redacted]")
        hermes.say("Write [erased].", calling("write_file", path="new.txt", content="[erased]"))
    assert [each.count("Nothing was run") for each in refusals] == [1, 1, 1, 1]
    assert "ctx_expand, or read the file again" in refusals[0]
    assert app.read_text() == "street = 1\n"
    assert form.read_text() == "Name: [redacted]\nAge: [redacted]\n"
    assert (either.project / "new.txt").read_text() == "[erased]"
