from magic_hermes_governor.message import Message
from magic_hermes_governor.replay import Recording
from magic_hermes_governor.tokens import message_tokens

from ..fitting.work import patch, read, run
from ..support import assistant, step, user
from ..support import read as read_messages

SOURCE = 'def load_invoice():\n    return "a\\tb"\n}'


def recorded(*steps):
    raw = [user("Fix parse_date."), *(m for each in steps for m in each), assistant("Done.")]
    return Recording(read_messages(raw))


def test_a_step_needs_the_lines_it_replaces_and_the_names_that_tools_gave():
    recording = recorded(
        read("a.py", f"{SOURCE}\nparse_date()"),
        run("grep -e load_invoice -e parse_date -e made_up"),
        patch("a.py", '    return "a\\tb"\n}\na line never shown', "pass"),
    )
    assert recording.needs == {3: {"load_invoice"}, 5: {'return "a\\tb"'}}


def test_another_agents_tools_count_as_hermes_own():
    edit = {"file_path": "a.py", "old_string": "def load_invoice():", "new_string": ""}
    recording = recorded(
        step("     1→def load_invoice():", name="Read", arguments={"file_path": "a.py"}),
        step("ok", name="Edit", arguments=edit),
    )
    assert recording.messages[2].text == '{"content": "1|def load_invoice():"}'
    assert recording.needs == {3: {"load_invoice", "def load_invoice():"}}


def test_a_fold_costs_the_cache_and_what_it_takes_out_of_view():
    recording = recorded(read("a.py", SOURCE), run("grep load_invoice"))
    whole = recording.score(((at, recording.messages[:at]) for at in recording.steps), fixed=1_000)
    digest = [Message("user", "Folded.")]
    folded = recording.score([(1, recording.messages[:1]), (3, digest)], fixed=1_000)

    sizes = [1_000 + sum(map(message_tokens, recording.messages[:at])) for at in (1, 3, 5)]
    assert whole.cost == sizes[2] + round(sizes[0] / 10) + round(sizes[1] / 10)
    assert (whole.folds, whole.needs_in_view, whole.words_in_view) == (0, 1, 1)
    assert (folded.folds, folded.needs_in_view, folded.words_in_view) == (1, 0, 0.5)
    assert folded.cost == sizes[0] + 100 + message_tokens(digest[0])
