"""No stale value is offered without its correction, over the cases in corrections.txt."""

import pytest

from testbed.chat import Chat
from testbed.corrections import failures, play, read_cases, sent_with_the_question

CASES = read_cases()
RETIRED = [case for case in CASES if case.name.endswith(("superseded", "forgotten"))]


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_among_all_the_others_each_gets_its_current_value_or_none():
    stale, missed = failures(CASES, Chat)
    assert stale == []
    assert len(missed) <= 0.1 * sum(bool(case.current) for case in CASES), missed


@pytest.mark.parametrize("case", RETIRED, ids=lambda case: case.name)
def test_what_a_memory_no_longer_says_is_not_offered_at_all(case):
    play(case, Chat)
    sent = sent_with_the_question(case, Chat)
    assert case.stale[0] not in sent and case.current in sent
