"""Seeing and steering memory while a real Hermes runs, on each backend."""

import json
import re

import pytest

from testbed import summariser
from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import ask_tool, calling, journalled, message_count, stored_by_hermes, work

KEY = "sk-proj-" + "a1B2c3D4" * 5


def shell(home, *words):
    done = home.magic_hermes(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_shell_and_conversation_share_one_memory(either):
    remembered = either.run_hermes("magic", "remember", "The staging host is walrus.", "--json")
    walrus = json.loads(remembered.stdout)
    with Hermes(either, "cli") as hermes:
        saving = calling("ctx_memory", action="write", category="NAMING", content=f"Pay by {KEY}")
        first = hermes.say("Port the billing daemon.", saving)
        assert "walrus" in first.requests[0].text
        assert "nothing was saved, as the text holds an API key" in first.requests[1].results[0]
        assert [memory["text"] for memory in shell(either, "memories")] == [walrus["text"]]
        assert ask_tool(hermes, "ctx_expand", ref=walrus["ref"]).endswith(walrus["text"])
        assert re.search(r"Memories.*:\n  #1.* walrus", hermes.say("/ctx-why").shown)

        hermes.say("Note that.", calling("ctx_note", content="The retry loop is untested."))
        brief = hermes.say("/ctx-handoff").shown
        [saved] = (either.hermes / "magic-hermes" / "handoffs").iterdir()
        assert saved.read_text() in brief and "- Note: The retry loop is untested." in brief
        goal = re.search(r"user: Port the billing daemon\. \[(\w+)\]", brief)[1]
        assert shell(either, "expand", goal)["text"] == "Port the billing daemon."

        status = shell(either, "status")
        assert status["session"] == hermes.session
        assert status["pressure"]["tokens"] == either.provider.requests[-1].tokens
        assert (
            f"Last request: {status['pressure']['tokens']:,} of" in hermes.say("/ctx-status").shown
        )


def test_forgetting_folds_once_and_redact_leaves_the_prefix_whole(either):
    either.configure({"magic_hermes": {"redact": True}})
    shell(either, "remember", "The staging host is walrus.")
    shell(either, "remember", "The backup host is narwhal.")
    with Hermes(either) as hermes:
        hermes.say(f"Use {KEY} from now on.", calling("terminal", command=f"echo {KEY}"), KEY)
        assert "walrus" in hermes.say("Go on.").requests[0].text
        shell(either, "forget", "1")
        after = hermes.say("Go on.").requests[0]
        hermes.restart()
        assert hermes.say("Go on.").requests[0].extends(after)
    assert "narwhal" in after.text and "walrus" not in after.text
    assert [receipt["cause"] for receipt in shell(either, "receipts")] == ["forget"]

    assert KEY in after.messages[0].text and KEY in stored_by_hermes(either)
    assert journalled(either, hermes.session)[0] == ("user", "Use [redacted] from now on.")
    assert message_count(either) == 10 and shell(either, "search", KEY[8:]) == []
    assert not any(KEY.encode() in file.read_bytes() for file in either.store.parent.glob("*.db*"))


@pytest.mark.upstream
def test_status_follows_the_historian_who_may_not_save_a_key(magic):
    def historian(request):
        start, end = summariser.chunk_of(request)
        facts = f"<facts><CONFIG_VALUES>\n* Pay by {KEY}\n* Pay monthly.\n</CONFIG_VALUES></facts>"
        written = summariser.compartment(start, end).text
        return Reply(written.replace("</output>", f"{facts}</output>"))

    magic.provider.auxiliary = historian
    magic.configure({"magic_hermes": {"auto_reduce": False}})  # it would start the historian early
    with Hermes(magic, "cli") as hermes:
        work(hermes, 8, lines=300)
        waiting = shell(magic, "status")
        hermes.say("/ctx-wrapup 4")
        done = shell(magic, "status")
        spent = sum(request.tokens for request in magic.provider.auxiliary_requests)
        hermes.say("/ctx-flush")
        work(hermes, 14, lines=600)  # a wrap-up's last chunk yields no memories; these do
        assert "by its historian, of messages 1-" in hermes.say("/ctx-why").shown
    assert waiting["historian"]["backlog"] == waiting["messages"] > done["historian"]["backlog"]
    assert done["historian"]["summaries"] and "holds an API key" in done["last_error"]["text"]
    assert done["background"]["input_tokens"] == spent
    stored = magic.query(magic.store, "SELECT content FROM memories")
    assert stored == [("Pay monthly.",)]
