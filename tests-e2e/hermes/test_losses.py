"""What Hermes drops, moves or confuses is still there."""

import re
from contextlib import closing

from testbed.hermes import Hermes
from testbed.lifecycle import Walk

from ..support import ask_tool, calling, journalled, work


def test_a_result_that_hermes_moves_to_a_file_is_found_and_expanded(either):
    either.provider.window = 64_000
    either.configure({"model": {"context_length": 64_000}})
    command = (
        "seq -f 'row %g is fine' 1300; echo The vault is $((9900+21)); seq -f 'row %g is fine' 1300"
    )
    with Hermes(either) as hermes:
        [_, request] = hermes.say("Run it.", calling("terminal", command=command)).requests
        found = ask_tool(hermes, "ctx_search", query="vault 9921")
        ref = re.search(r"m[0-9a-f]{12}", next(x for x in found.split("\n\n") if "is 9921" in x))[0]
        pages = ask_tool(hermes, "ctx_expand", ref=ref)
        if "is 9921" not in pages:
            pages = ask_tool(hermes, "ctx_expand", ref=ref, page=2)
    assert "<persisted-output>" in request.results[0]
    assert "9921" not in request.text
    assert "The vault is 9921" in pages


def test_a_compressed_conversation_stands_without_the_plugin(either):
    with Hermes(either, "cli") as hermes:
        hermes.say("The vault is number 9921.")
        work(hermes, 7, lines=300)
        assert "Compressed" in hermes.say("/compress").shown
        hermes.stop()
        assert either.magic_hermes("uninstall").returncode == 0
        hermes.restart()
        request = hermes.say("Which vault?").requests[0]
    assert not request.offers("ctx_search")
    assert "The vault is number 9921." in request.text
    assert either.provider.rejected == []


def test_api_chats_that_open_alike_are_both_kept(either):
    with Hermes(either, "api") as hermes:
        hermes.say("hey", "Hello!", chat="first")
        hermes.say("The vault is number 9921.", chat="first")
        hermes.say("hey", "Hello!", chat="second")
        search = calling("ctx_search", query="vault number")
        found = hermes.say("Look it up.", search, chat="second").requests[-1].results[0]
        hermes.say("Back here.", "Yes.", chat="first")
    assert "9921" in found
    prompts = [text for role, text in journalled(either, hermes.session) if role == "user"]
    assert prompts == ["hey", "The vault is number 9921.", "Back here."]


def test_a_short_random_walk(either):
    with closing(Walk(either, seed=3)) as walk:
        terminal, *_, thread = walk.places
        for action in ["turn", "retry", *["turn"] * 5, "compress", "branch", "resume", "undo"]:
            walk.do(terminal, action)
        for place in walk.places[::-1]:
            walk.do(place, "turn")
        for _ in range(8):
            walk.step()
        walk.do(thread, "turn")
    assert walk.done.keys() >= {"retry", "(released)", "branch", "resume"}
