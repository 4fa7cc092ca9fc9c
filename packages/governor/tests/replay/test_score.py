import pytest

from magic_hermes_governor.fitting.names import NAMES_HEADING
from magic_hermes_governor.message import Message
from magic_hermes_governor.providers import PRICE_LISTS
from magic_hermes_governor.replay import Recording, rows_of, summarise
from magic_hermes_governor.tokens import message_tokens

from ..fitting.work import call, patch, read, run
from ..support import assistant, filler, step, user
from ..support import read as read_messages

SOURCE = 'def load_invoice():\n    return "a\\tb"\n}\nprint("a line that is long enough")'
ANTHROPIC = PRICE_LISTS["anthropic"]


def recorded(*steps, pause=1):
    raw = [user("Fix parse_date."), *(m for each in steps for m in each), assistant("Done.")]
    return Recording((m, 1 + at * pause) for at, m in enumerate(read_messages(raw)))


def unfolded(recording):
    return [(at, recording.messages[:at]) for at in recording.steps]


def test_a_step_needs_the_lines_it_replaces_and_the_names_that_tools_gave():
    recording = recorded(
        read("a.py", f"{SOURCE}\nparse_date()"),
        run("grep -e load_invoice -e parse_date -e made_up"),
        patch("a.py", '    return "a\\tb"\n}\na line never shown', "pass"),
    )
    assert recording.needs == {3: (set(), {"load_invoice"}), 5: ({'return "a\\tb"'}, set())}


@pytest.mark.parametrize(
    "arguments",
    [
        {"patch": '*** Update File: a.py\n@@\n-print("a line that is long enough")\n+pass'},
        {"path": "a.py", "edits": [{"oldText": 'print("a line that is long enough")'}]},
        {"path": "b.py", "content": 'import os\nprint("a line that is long enough")'},
    ],
)
def test_every_kind_of_edit_has_its_lines(arguments):
    recording = recorded(read("a.py", SOURCE), call("patch", {}, **arguments))
    assert recording.needs[3].lines == {'print("a line that is long enough")'}


def test_another_agents_tools_count_as_hermes_own():
    edit = {"file_path": "a.py", "old_string": "def load_invoice():", "new_string": ""}
    recording = recorded(
        step("     1→def load_invoice():", name="Read", arguments={"file_path": "a.py"}),
        step("ok", name="Edit", arguments=edit),
    )
    assert recording.messages[2].text == '{"content": "1|def load_invoice():"}'
    assert recording.needs == {3: ({"def load_invoice():"}, {"load_invoice"})}


@pytest.mark.parametrize(
    ("prices", "pause", "again"),
    [("anthropic", 100, 0.1), ("anthropic", 200, 1.25), ("anthropic-1h", 200, 0.1)],
)
def test_a_request_is_priced_by_the_recordings_clock(prices, pause, again):
    recording, prices = recorded(run("ls", filler(900)), pause=pause), PRICE_LISTS[prices]
    prompt, ls, output, done = map(message_tokens, recording.messages)

    bill = recording.score(unfolded(recording), prices, 1_000).bill

    written, repeated = 1_000 + prompt + ls + output, 1_000 + prompt
    expected = written * prices.write + repeated * again + (ls + done) * 5
    assert bill.total == pytest.approx(expected, abs=4)


def test_a_fold_costs_the_cache_and_a_reread_of_what_it_took_out_of_view():
    recording = recorded(read("a.py", f"{SOURCE}\n{filler(1_000)}"), run("grep load_invoice"))

    def folded_to(digest):
        requests = [(1, recording.messages[:1]), (3, [Message("user", digest)])]
        return recording.score(requests, ANTHROPIC, 1_000)

    whole = recording.score(unfolded(recording), ANTHROPIC, 1_000)
    folded, listed = folded_to("Folded."), folded_to(f"{NAMES_HEADING}\nload_invoice")

    assert (whole.folds, whole.needs.share, whole.words.share) == (0, 1, 1)
    assert (folded.folds, folded.needs.share, folded.words.share) == (1, 0, 0.5)
    assert folded.bill.parts["misses"] > message_tokens(recording.messages[2]) * 1.25
    assert whole.bill.parts["misses"] == listed.bill.parts["misses"] == 0
    assert (listed.names.share, listed.names_without_list.share) == (1, 0)


def test_checkpoints_are_paid_for_and_stay_within_their_share():
    turns = [[*run("ls", filler(500)), assistant("Done."), user("Go on.")] for _ in range(99)]
    recording = recorded(*turns, pause=130)

    bill = recording.score(unfolded(recording), ANTHROPIC, 10_000, checkpoints=True).bill

    assert 0.03 < bill.parts["background"] / bill.total <= 0.05


def test_many_sessions_give_the_geometric_mean_and_the_worst():
    recording = recorded(run("ls"))
    rows = []
    for ratio in (0.25, 1):
        base, ours = (recording.score([], ANTHROPIC) for _ in range(2))
        base.bill.add("input", ANTHROPIC, 1_000)
        ours.bill.add("input", ANTHROPIC, 1_000 * ratio)
        rows += rows_of(200_000, [("built-in", None, base), ("embedded", None, ours)])

    summary = summarise(rows)[1]

    assert (summary["sessions"], summary["cost_ratio"], summary["worst_cost_ratio"]) == (2, 0.5, 1)
