"""Who sees whose memory and history, through a real Hermes on each backend."""

import shutil
import subprocess

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import ask_tool, calling, fold_causes, wait_until
from .test_memory import shell

ANN, BOB = {"user": "1"}, {"user": "2"}


def remembering(text):
    return calling("ctx_memory", action="write", category="CONSTRAINTS", content=text)


def searching(query):
    return calling("ctx_search", query=query)


def make_checkout(folder):
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def delegate(hermes, meanwhile=lambda: None, **user):
    """Have a child count wombats in Hermes' background, and wait until it has finished."""

    def script(request):
        if request.prompt.endswith("Count the wombats."):
            meanwhile()
            return Reply("There are 4471 wombats.")
        if request.prompt.endswith("Delegate it.") and not request.results:
            return calling("delegate_task", goal="Count the wombats.")
        return Reply("Fine.")

    hermes.home.provider.default = script
    hermes.say("Delegate it.", **user)
    running = "__import__('tools.async_delegation').async_delegation.active_count()"
    wait_until(lambda: not hermes.ask("evaluate", expression=running))


def test_in_the_home_folder_memory_lasts_and_belongs_to_one_profile(either):
    either.project, work = either.root, either.hermes / "profiles" / "work"
    shutil.copytree(either.hermes, either.root / "copy")
    shutil.move(either.root / "copy", work)
    with Hermes(either, session="monday") as hermes:
        hermes.say("My cat is called Marmalade.", remembering("The user drinks oolong."))
        again = hermes.say("Look for my pet.", searching("cat called"), session="tuesday")
    assert "oolong" in again.requests[0].text and "Marmalade" in again.requests[1].results[0]
    assert [memory["scope"] for memory in shell(either, "memories")] == ["profile"]

    either.environment["HERMES_HOME"] = str(work)
    with Hermes(either) as hermes:
        other = hermes.say("What is my cat called?", searching("cat called drinks"))
    assert other.requests[-1].offers("ctx_search")
    assert not any(word in other.requests[-1].text for word in ("oolong", "Marmalade"))


def test_gateway_users_have_their_own_memory_history_commands_and_tasks(either):
    with Hermes(either, "gateway") as hermes:
        hermes.say("My cat is called Marmalade.", remembering("Ann drinks oolong."), **ANN)
        assert "no conversation here yet" in hermes.say("/ctx-handoff", **BOB).reply
        bobs = hermes.say("What is my cat called?", searching("cat called drinks"), **BOB)
        assert not any(word in bobs.requests[-1].text for word in ("oolong", "Marmalade"))

        # Bob spoke last, so whatever is global to the process is his.
        assert "Scope: user:telegram:1\n" in hermes.say("/ctx-status", **ANN).reply
        assert "Marmalade" in hermes.say("/ctx-handoff", **ANN).reply
        assert "Scope: user:telegram:2 " in hermes.say("/ctx-why", **BOB).reply
        assert "Marmalade" not in hermes.say("/ctx-handoff", **BOB).reply

        delegate(hermes, **ANN)
        hermes.say("/new", **ANN)
        anns, bobs = (hermes.say("Look.", searching("cat wombats"), **u) for u in (ANN, BOB))
    found = anns.requests[1].results[0]
    assert "oolong" in anns.requests[0].text and "Marmalade" in found and "4471" in found
    assert "4471" not in bobs.requests[-1].text
    [child] = [each for each in shell(either, "sessions") if each["delegated_by"]]
    assert (child["scope"], child["user"]) == ("user:telegram:1", "telegram:1")


def test_gateway_users_of_one_scope_share_its_memory_but_not_their_history(either):
    either.configure({"magic_hermes": {"scope": "family"}})
    with Hermes(either, "gateway") as hermes:
        hermes.say("My cat is called Marmalade.", remembering("Bins go out on Monday."), **ANN)
        bobs = hermes.say("What is my cat called?", searching("cat called"), **BOB).requests[-1]
    assert "Bins go out" in bobs.text and "Marmalade" not in bobs.text


def test_binding_a_checkout_switches_a_conversation_but_not_a_task_under_way(either):
    make_checkout(either.project)
    shell(either, "remember", "The staging host is walrus.")
    with Hermes(either) as hermes:
        assert "walrus" in hermes.say("Hello.").requests[0].text
        delegate(hermes, meanwhile=lambda: shell(either, "scope", "bind", "acme"))
        assert shell(either, "search", "4471") == []
        shell(either, "remember", "Acme deploys on Fridays.")
        bound = hermes.say("Go on.", remembering("Acme pays late.")).requests[0]
        assert "Fridays" in bound.text and "walrus" not in bound.text
        assert "walrus" not in ask_tool(hermes, "ctx_search", query="staging host")
        assert "walrus" not in ask_tool(hermes, "ctx_memory", action="get", ids=[1])
        assert len(shell(either, "memories")) == 2

        shell(either, "scope", "clear")
        cleared = hermes.say("Go on.").requests[0]
    assert "walrus" in cleared.text and "Fridays" not in cleared.text
    assert shell(either, "search", "4471")[0]["text"] == "There are 4471 wombats."
    assert fold_causes(either) == ["scope", "scope"]
