"""200 turns of coding work in a 100k window, against a provider that refuses any fault."""

from itertools import pairwise

import pytest

from testbed import summariser
from testbed.hermes import Hermes
from testbed.workload import Workload, recover

from ..support import compartments, fold_causes, journalled, message_count, stored_by_hermes

TURNS = 200
pytestmark = pytest.mark.timeout(1500)


def hold_the_conversation(home):
    workload, prompts, shown = Workload(home.project, TURNS), [], ""
    with Hermes(home) as hermes:
        for task in workload:
            turn = hermes.say(task.prompt, *task.replies)
            assert not turn.failed, turn.reply
            assert len(turn.requests) == len(task.replies)
            assert all(task.prompt in request.prompt for request in turn.requests)
            prompts.append(task.prompt)
            shown += turn.shown
            if len(prompts) == TURNS // 2:
                hermes.restart(kill=True)
        lost = [fact for fact in workload.facts if not recover(hermes, fact)[0]]
    assert home.provider.rejected == []
    assert len(workload.facts) == 20
    assert lost == []
    messages = journalled(home, hermes.session)
    assert [text for role, text in messages if role == "user"][:TURNS] == prompts
    assert message_count(home) == len(messages)
    assert max(len(text) for _, text in messages) > 80_000
    assert sum(len(text) for _, text in messages) // 4 > 8 * home.provider.window
    stored = stored_by_hermes(home)
    for rendered in ("§1§", "[folded", "<earlier-conversation>", "<session-history>"):
        assert rendered not in stored
    return shown


def test_on_the_embedded_backend(embedded):
    embedded.configure({"magic_hermes": {"checkpoints": False}})
    hold_the_conversation(embedded)
    requests = embedded.provider.requests
    breaks = sum(not later.extends(earlier) for earlier, later in pairwise(requests))
    assert breaks == len(fold_causes(embedded)) < len(requests) // 6
    assert "Never change a public signature." in requests[-1].text
    assert embedded.provider.auxiliary_requests == []


@pytest.mark.upstream
def test_on_magic_context(magic):
    hold_the_conversation(magic)
    assert compartments(magic) > 0  # few: upstream rations them while the window is not full
    assert summariser.SUMMARY in magic.provider.requests[-1].text


@pytest.mark.upstream
def test_on_magic_context_with_the_historian_down(magic):
    magic.provider.auxiliary = summariser.unavailable
    shown = hold_the_conversation(magic)
    assert compartments(magic) == 0
    assert 0 < len(magic.provider.auxiliary_requests) < TURNS // 2
    # In each of the two processes, ours and upstream's; and its word of a recovery.
    assert 0 < shown.count("magic-hermes:") <= 5
