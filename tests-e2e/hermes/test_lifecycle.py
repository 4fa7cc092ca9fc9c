"""Starting, resuming, branching and rewinding, as Hermes' own surfaces do them."""

import re
import threading

import pytest

from testbed.hermes import Hermes
from testbed.provider import Call, Reply

from ..support import (
    ask_tool,
    calling,
    journalled,
    message_count,
    reading,
    source_file,
    stored_by_hermes,
    work,
)

TOOLS = ("ctx_search", "ctx_expand", "ctx_reduce", "ctx_note", "ctx_memory")


def test_one_shot_chat_and_resume(either):
    home, provider = either, either.provider
    provider.will(
        calling("ctx_memory", action="write", category="NAMING", content="Call it Quill.")
    )
    one_shot = home.run_hermes("-z", "Remember the name.")
    assert (one_shot.returncode, one_shot.stdout.strip()) == (0, "Reply 2.")
    assert all(provider.requests[0].offers(tool) for tool in TOOLS)

    provider.will(reading(source_file(home)), "Read.")
    chat = home.run_hermes("chat", "-Q", "-q", "Read the file.")
    assert "Call it Quill." in provider.requests[-1].text
    session = re.search(r"session_id: (\S+)", chat.stdout + chat.stderr)[1]

    provider.will("Still here.")
    assert home.run_hermes("chat", "-Q", "--resume", session, "-q", "And now?").returncode == 0
    assert provider.requests[-1].extends(provider.requests[-2])
    said = [text for role, text in journalled(home, session) if role != "tool"]
    assert said == ["Read the file.", "", "Read.", "And now?", "Still here."]


def test_hermes_loads_the_engine_and_the_provider(embedded):
    with Hermes(embedded) as hermes:
        hermes.say("Hello.")
        engine, providers = hermes.ask(
            "evaluate",
            expression="[type(surface.agent.context_compressor).__name__,"
            " [p.get_status() for p in surface.agent._memory_manager.providers"
            " if p.name == 'magic_context']]",
        )
        unknown_keywords = hermes.ask(
            "evaluate",
            expression="[(e := surface.agent.context_compressor).should_compress(1, new=1),"
            " e.on_session_start(surface.session, new=1), e.compress([], new=1),"
            " e.update_from_response({}, new=1), e.on_session_end('other', [], new=1)]",
        )
    assert engine == "MagicContextEngine"
    assert [status["backend"] for status in providers] == ["embedded"]
    assert unknown_keywords == [False, None, [], None, None]


def test_undo_retry_branch_and_new(either):
    home, provider = either, either.provider
    with Hermes(home, "cli") as hermes:
        hermes.say("The base colour is teal.", calling("ctx_note", content="Check the hinges."))
        hermes.say("The accent is vermilion.")
        hermes.say("/undo")
        assert (
            "vermilion" not in hermes.say("The accent is ochre.", "A first try.").requests[0].text
        )
        retried = hermes.say("/retry", "A second try.")
        assert "A first try." not in retried.requests[0].text
        assert "vermilion" not in ask_tool(hermes, "ctx_search", query="accent")

        trunk, count = hermes.session, message_count(home)
        on_trunk = journalled(home, trunk)
        hermes.say("/branch")
        assert "ochre" in hermes.say("On the branch.", "Yes.").requests[0].text
        assert hermes.session != trunk
        assert journalled(home, trunk) == on_trunk
        assert [t for _, t in journalled(home, hermes.session)[-2:]] == ["On the branch.", "Yes."]
        assert message_count(home) == count + 2

        hermes.say("/new")
        assert [m.role for m in hermes.say("Afresh.").requests[0].messages][-1:] == ["user"]
        assert len(journalled(home, hermes.session)) == 2
        assert "Messages: 2 " in hermes.say("/ctx-status").shown

        hermes.say(f"/resume {trunk}")
        resumed = hermes.say("Back again.").requests[0].text
    assert "A second try." in resumed
    assert "A first try." not in resumed
    assert "On the branch." not in resumed
    assert provider.rejected == []


@pytest.mark.parametrize("in_place", [True, False])
def test_compress_shrinks_and_loses_nothing(either, in_place):
    home = either
    home.configure({"compression": {"in_place": in_place}})
    # Hermes looks for Chromium at each start, so its browser tools can come and go between two.
    home.configure({"agent": {"disabled_toolsets": ["browser"]}})
    with Hermes(home, "cli") as hermes:
        hermes.say("Read.", reading(source_file(home, 200, "The vault is number 9921.")))
        before = work(hermes, 6, lines=200)[-1].requests[-1]
        first_session, count = hermes.session, message_count(home)
        shown = hermes.say("/compress").shown
        after = hermes.say("Carry on.").requests[0]
        [size] = re.findall(r"→ ~([\d,]+) tokens", shown)
        assert int(size.replace(",", "")) == pytest.approx(after.tokens, rel=0.3)
        assert not re.search(r"magic-hermes: .*\d", shown)
        assert "CONTEXT SUMMARY" not in after.text
        assert after.tokens < before.tokens - 5_000
        assert (hermes.session == first_session) == in_place
        held = hermes.ask("evaluate", expression="len(surface.history)")
        active = "SELECT count(*) FROM messages WHERE active AND session_id = ?"
        assert home.query(home.hermes / "state.db", active, hermes.session) == [(held,)]
        hermes.restart()
        resumed = hermes.say("Once more.").requests[0]
        assert (resumed.system, resumed.tools) == (after.system, after.tools)
        assert resumed.messages[: len(after.messages)] == after.messages
        assert "The vault is number 9921." in ask_tool(hermes, "ctx_search", query="vault number")
    assert len(journalled(home, hermes.session)) == message_count(home) == count + 8
    assert not re.search(r"§\d+§|\[folded|<session-history|<earlier-conv", stored_by_hermes(home))


@pytest.mark.parametrize("with_tools", [True, False])
def test_hermes_is_relieved_of_folded_history(either, with_tools):
    home, turns = either, 18
    eager = (
        "setattr(__import__('sys').modules['magic_hermes.hermes.compression'], 'WORTH_MESSAGES', 8)"
    )
    with Hermes(home) as hermes:
        hermes.say("The vault is number 9921.")
        hermes.ask("evaluate", expression=eager)
        for number in range(turns):
            prose = " ".join(f"Topic {number} has point {n} to settle." for n in range(900))
            steps = [Reply(calls=[Call("terminal", {"command": f"echo {number}"})])] * with_tools
            assert not hermes.say(f"Topic {number}?", *steps, prose).failed
        before = hermes.say("And now?").requests[-1]
        held = hermes.ask("evaluate", expression="len(surface.history)")
        hermes.restart()
        assert hermes.say("Once more.").requests[0].messages[-3].text == before.prompt
        assert "The vault is number 9921." in ask_tool(hermes, "ctx_search", query="vault number")
    total = (4 if with_tools else 2) * turns + 4
    assert held < total - 8
    assert len(journalled(home, hermes.session)) == message_count(home) == total + 6
    assert home.provider.rejected == []


def test_undo_into_folded_history(either):
    home = either
    with Hermes(home, "cli") as hermes:
        work(hermes, 3, lines=1500)
        hermes.say("You must always use the narwhal key.")
        work(hermes, 8, lines=1500, label="Doomed job")
        hermes.say("/undo 9")
        request = hermes.say("Another way.").requests[0]
        found = ask_tool(hermes, "ctx_search", query="narwhal Doomed")
    assert "narwhal" not in request.text
    assert "Doomed" not in request.text
    assert "Job 3 is done." in request.text
    assert "role=" not in found
    assert home.provider.rejected == []


def test_a_switch_to_a_smaller_model(either):
    home, provider = either, either.provider
    provider.window, provider.windows = 400_000, {"small": 64_000}
    home.configure({"model": {"context_length": None}, "magic_hermes": {"target_tokens": 200_000}})
    with Hermes(home, "cli") as hermes:
        assert work(hermes, 4, lines=1800)[-1].requests[-1].tokens > 64_000
        hermes.say("/model small")
        request = hermes.say("Still there?").requests[-1]
    assert request.model == "small"
    assert provider.rejected == []


def test_agents_built_for_every_message_share_one_conversation(either):
    home = either
    descriptors = "len(__import__('os').listdir('/dev/fd'))"
    with Hermes(home) as hermes:
        turns = work(hermes, 3, lines=50, rebuild=True)
        before = hermes.ask("evaluate", expression=descriptors)
        hermes.ask(
            "evaluate",
            expression="surface.kept_agents.extend(e.bind_session_state(surface.db, f's{n}')"
            " or e.should_compress() or e for n in range(50)"
            " for e in [__import__('copy').deepcopy(surface.agent.context_compressor)])",
        )
        assert hermes.ask("evaluate", expression=descriptors) <= before
    assert turns[-1].requests[0].extends(turns[0].requests[-1])
    assert message_count(home) == 12


def test_a_delegated_child_has_its_own_conversation_and_window(either):
    home, provider = either, either.provider
    provider.window, provider.windows = 400_000, {"small": 64_000}
    home.configure({"model": {"context_length": None}, "delegation": {"model": "small"}})
    reads = iter([reading(source_file(home, 1500)) for _ in range(6)])
    child_ended = threading.Event()

    def either_agent(request):
        if request.model != "small":
            return Reply("The parent goes on.")
        if reply := next(reads, None):
            return reply
        child_ended.set()
        return Reply("The child is done.")

    provider.default = either_agent
    with Hermes(home) as hermes:
        before = work(hermes, 3, lines=1800)[-1].requests[-1]
        hermes.say("Delegate.", calling("delegate_task", goal="Read the six files."))
        assert child_ended.wait(120)
        after = hermes.say("And you?").requests[-1]
    assert after.extends(before)
    assert provider.rejected == []
    assert "Read the six files." not in [text for _, text in journalled(home, hermes.session)]


def test_a_background_review_is_rendered_and_not_recorded(either):
    home, provider = either, either.provider
    home.configure({"memory": {"nudge_interval": 7}})
    reviewed = threading.Event()

    def review(request):
        reviewed.set()
        return Reply("Nothing to save.")

    provider.default = review
    with Hermes(home) as hermes:
        work(hermes, 7, lines=1800)
        assert reviewed.wait(120)
        review_request = provider.requests[-1]
        hermes.say("Next.", "Fine.")
    assert "Job 7: read" not in review_request.prompt
    assert "Job 7 is done." in review_request.text
    assert provider.rejected == []
    assert message_count(home) == len(journalled(home, hermes.session)) == 7 * 4 + 2


def test_an_interrupted_turn_leaves_a_valid_conversation(either):
    home, started = either, either.root / "started"
    with Hermes(home) as hermes:
        slow = calling("terminal", command=f"touch {started}; sleep 60")
        hermes.say("Run the slow thing.", slow, interrupt_when=str(started))
        turn = hermes.say("Never mind.", "All right.")
    assert "Never mind." in turn.requests[-1].prompt
    assert home.provider.rejected == []
    said = [text for role, text in journalled(home, hermes.session) if role == "user"]
    assert said == ["Run the slow thing.", "Never mind."]


def test_a_file_that_was_folded_away_can_be_read_again(either):
    path = source_file(either, 1500, first_line="A line worth reading twice.")
    with Hermes(either) as hermes:
        hermes.say("Read it.", reading(path))
        work(hermes, 6, lines=1500)
        first, second = hermes.say("Read it again.", reading(path)).requests
    assert "A line worth reading twice." not in first.text
    assert "A line worth reading twice." in second.results[0]


def test_tags_in_a_reply_reach_neither_the_user_nor_the_transcript(either):
    with Hermes(either) as hermes:
        turn = hermes.say("Which law?", "§41§ It is § 12 of the act, see §7§ above.")
    assert turn.reply == turn.shown.strip() == "It is § 12 of the act, see above."
    assert "§41§" not in stored_by_hermes(either)


def test_the_user_is_told_of_a_bad_setting_and_of_a_mode_that_bypasses_the_seam(embedded):
    embedded.configure({"magic_hermes": {"budget_mode": "gentle"}})
    switch = (
        "surface.agent.context_compressor.update_model('m', 64000, api_mode='codex_app_server')"
    )
    with Hermes(embedded) as hermes:
        first = hermes.say("Hello.")
        hermes.ask("evaluate", expression=switch)
        second = hermes.say("Again.")
    assert "budget_mode is 'gentle' and is ignored" in first.shown
    assert "budget_mode" not in second.shown
    assert "codex_app_server bypasses" in second.shown
