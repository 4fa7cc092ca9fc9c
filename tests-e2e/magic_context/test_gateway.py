"""Several people on one gateway, under a real Magic Context."""

import pytest

from testbed.hermes import Hermes

from ..support import processes_of
from .dreaming import Children, eventually, merging, remember

pytestmark = pytest.mark.upstream

THREAD = {"chat_id": "-100", "chat_type": "group", "thread_id": "7"}


def test_a_thread_is_one_session_and_everybody_shares_a_sidecar(magic):
    with Hermes(magic, "gateway") as hermes:
        turns = [hermes.say(f"Point {n}.", user="12"[n % 2], **THREAD) for n in range(4)]
        assert len(magic.query(magic.store, "SELECT DISTINCT session_id FROM tags")) == 1
        assert turns[-1].requests[0].extends(turns[-2].requests[-1])
        assert len(hermes.say("/ctx-status", user="1", **THREAD).reply.splitlines()) < 14
        assert len(hermes.say("/ctx-status all", user="1", **THREAD).reply.splitlines()) > 30
        for user in "12":
            assert "§1§" in hermes.say("Hello.", user=user).requests[0].text
        assert len(processes_of(magic)) == 2
    projects = magic.query(magic.store, "SELECT DISTINCT project_path FROM session_projects")
    assert len(projects) == 3


def test_the_dreamer_needs_no_restart_and_says_what_it_changed_for_whom(magic):
    children = Children(magic.provider)
    children.will("curate", *merging())
    with Hermes(magic, "gateway") as hermes:
        remember(hermes, "Never use tabs.", "Indent with spaces.", user="1")
        magic.configure_upstream({"dreamer": {}})
        hermes.say("Hello.", user="2")
        answer = hermes.say("/ctx-dream curate", user="1").reply

        def report():
            said = answer + hermes.say("/ctx-status", user="1").reply
            return "Ran: curate" in said and said

        assert "#1 merged into #3: Never use tabs." in eventually(report)
        assert "tokens in and" in report()
    children.will("curate", "Nothing to do.")
    for user, is_theirs in (("telegram:2", False), ("telegram:1", True)):
        assert magic.magic_hermes("dream", "curate", "--user", user).returncode == 0
        assert any("never tabs" in each.prompt for each in children.requests["curate"]) == is_theirs
