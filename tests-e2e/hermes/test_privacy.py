"""Private words stay private, through Hermes' real gateway, scheduler and API server.

To keep the suite quick, some run on either backend only where Magic Context is installed.
"""

import pytest

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import calling
from .test_memory import shell
from .test_scopes import make_checkout, remembering, searching

ANN, BOB, EVE = (
    {"user": str(n), "user_name": name} for n, name in enumerate(["Ann", "Bob", "Eve"], 1)
)
THREAD = {"chat_id": "-100", "chat_type": "group", "thread_id": "7"}
GROUP = {"chat_id": "-100", "chat_type": "group"}
SALARY = "What is the yearly salary figure of Ann?"


def sent(turn):
    assert turn.requests and not turn.failed, turn.reply
    return "\n".join(request.text for request in turn.requests)


def run_job(hermes, name, *replies):
    jobs = "__import__('cron.jobs').jobs.list_jobs()"
    job = f"next(job for job in {jobs} if job['name'] == {name!r})"
    provider = hermes.home.provider
    provider.will(*replies)
    seen = len(provider.requests)
    ran = hermes.ask(
        "evaluate", expression=f"__import__('cron.scheduler').scheduler.run_job({job})"
    )
    assert ran[0], ran
    return "\n".join(request.text for request in provider.requests[seen:])


def scheduling(name, **more):
    return calling("cronjob", action="create", name=name, schedule="1h", prompt="Report.", **more)


def test_a_thread_is_given_nothing_that_was_said_in_private(either):
    either.configure({"magic_hermes": {"scope": "team"}})
    personal = calling("ctx_memory", action="write", category="PERSONAL", content="Ann has gout.")
    with Hermes(either, "gateway") as hermes:
        hermes.say("The yearly salary figure of Ann is 91357.", personal, **ANN)
        seen = sent(hermes.say("The kiln is fired on Sundays.", **ANN, **THREAD))
        seen += sent(hermes.say(SALARY, searching("salary figure Ann has"), **BOB, **THREAD))
        seen += sent(hermes.say(SALARY, searching("salary figure Ann has"), **ANN, **GROUP))
        hermes.say("Note this.", remembering("Bob glazes in celadon."), **BOB, **THREAD)

        hermes.restart()
        why = hermes.say("/ctx-why", **BOB, **THREAD).reply
        assert "Scope: chat:telegram:-100 " in why
        assert not any(word in seen + why for word in ("91357", "gout"))

        hermes.say("/new", **ANN)
        anns = hermes.say("Hello.", searching("kiln fired"), **ANN)
        assert "gout" in anns.requests[0].text and "celadon" not in anns.requests[0].text
        assert "Sundays" in sent(anns)
        assert "Sundays" not in sent(hermes.say("Hello.", searching("kiln fired"), **EVE))


def test_hermes_own_search_and_memory_pass_nothing_on(embedded):
    search = calling("session_search", query="salary")
    with Hermes(embedded, "gateway") as hermes:
        hermes.say("The yearly salary figure of Ann is 91357.", **ANN)
        hermes.say("/new", **ANN)
        assert "91357" in hermes.say("Look it up.", search, **ANN).requests[-1].results[0]
        seen = sent(hermes.say("Look it up.", search, **ANN, **GROUP))
        seen += sent(hermes.say("Look it up.", search, **BOB))
        saving = calling("memory", action="add", target="user", content="Bob has gout.")
        assert "with ctx_memory" in sent(hermes.say("Note this.", saving, **BOB))
        seen += sent(hermes.say("Hello.", **EVE))
    assert seen.count("Search with ctx_search") == 2
    assert "91357" not in seen and "gout" not in seen


def test_once_two_people_use_a_gateway_user_md_goes_only_to_owners(either):
    (either.hermes / "memories").mkdir(exist_ok=True)
    (either.hermes / "memories/USER.md").write_text("Ann has gout.\n§\nAnn lives in Zürich.")
    (either.hermes / "memories/MEMORY.md").write_text("The kiln is electric.")
    either.environment["TELEGRAM_HOME_CHANNEL"] = "1"
    probing = calling("memory", action="remove", target="user", old_text="no such entry")
    with Hermes(either, "gateway") as hermes:
        assert "gout" in sent(hermes.say("Hello.", **ANN))
        bobs = hermes.say("Hello.", probing, **BOB)
        anns = hermes.say("Hello again.", **ANN)
        assert "owners is not set" in anns.shown and "owners" not in bobs.shown
        assert "WARN config.owners" in either.magic_hermes("doctor").stdout

        either.configure({"magic_hermes": {"owners": ["telegram:1"]}})
        hermes.restart()
        assert "Zürich" in sent(hermes.say("And again.", **ANN))
        others = [bobs, anns, hermes.say("Hi.", **BOB), hermes.say("Hi.", **ANN, **GROUP)]
    for seen in map(sent, others):
        assert "electric" in seen and "gout" not in seen and "Zürich" not in seen


def test_a_job_has_its_makers_memory_and_moves_nobody_into_its_folder(either):
    make_checkout(either.project)
    shell(either, "remember", "The staging host is walrus.")
    # A newer Hermes would refuse to run a job for a platform that has no credentials.
    either.configure({"magic_hermes": {"owners": ["telegram:3"]}, "cron": {"preflight": False}})
    with Hermes(either, "gateway") as hermes:
        hermes.say("Daily.", remembering("Ann drinks oolong."), scheduling("tea"), **ANN)
        hermes.say("And for all.", scheduling("all", deliver="telegram:-100"), **ANN)
        assert "oolong" in run_job(hermes, "tea", Reply("The pangolin harvest is late."))
        assert "oolong" not in run_job(hermes, "all")
        assert "harvest is late" in sent(hermes.say("Well?", searching("pangolin"), **ANN))

        # As it is while a job with a workdir runs.
        moved = f"__import__('os').environ.update(TERMINAL_CWD={str(either.project)!r})"
        hermes.ask("evaluate", expression=moved)
        bobs = sent(
            hermes.say("Note it.", remembering("Bob has gout."), searching("pangolin"), **BOB)
        )
        assert "walrus" not in bobs and "harvest" not in bobs
        assert "only an owner" in hermes.say("/ctx-project project", **BOB).reply

        assert f"project:{either.project}" in hermes.say("/ctx-project project", **EVE).reply
        assert "walrus" in sent(hermes.say("Note it.", remembering("Deploy on Fridays."), **EVE))
        assert "walrus" not in sent(hermes.say("Hello.", **EVE, **GROUP))
    kept = {memory["text"] for memory in shell(either, "memories")}
    assert kept == {"The staging host is walrus.", "Deploy on Fridays."}


@pytest.mark.upstream
@pytest.mark.usefixtures("upstream_root")
def test_callers_of_the_api_server_are_told_apart_by_their_key(either):
    shell(either, "remember", "--me", "The owner has gout.")
    with Hermes(either, "api") as hermes:
        hermes.say("hey", chat="a", key="ann")
        hermes.say("I have diabetes.", remembering("Ann has diabetes."), chat="a", key="ann")
        for chat, key in (("b", "bob"), ("c", None)):
            other = sent(hermes.say("hey", searching("diabetes gout"), chat=chat, key=key))
            assert (
                "Ann has" not in other
                and "I have diabetes" not in other
                and "owner has" not in other
            )
        assert "Ann has diabetes" in sent(hermes.say("Hello again.", chat="d", key="ann"))


@pytest.mark.upstream
@pytest.mark.usefixtures("upstream_root")
def test_commands_work_before_the_first_message_of_a_resumed_conversation(either):
    with Hermes(either, "cli") as hermes:
        hermes.say("My cat is called Marmalade.")
        hermes.restart()
        assert "Marmalade" in hermes.say("/ctx-handoff").shown
        assert "The last request" in hermes.say("/ctx-why").shown
        for command in ("/ctx-status", "/ctx-flush", "/ctx-wrapup", "/remember Tabs, not spaces."):
            shown = hermes.say(command).shown
            assert shown.strip() and "failed" not in shown and "no conversation" not in shown, shown
        assert "Tabs" in sent(hermes.say("Go on."))


@pytest.mark.upstream
@pytest.mark.usefixtures("upstream_root")
def test_a_password_is_masked_by_every_route_from_another_conversation(either):
    secret = "purple-otter-4411"
    with Hermes(either, session="monday") as hermes:
        told = f"The password for the lobby printer is {secret}"
        hermes.say(
            told, remembering(f"Lobby printer: {secret}"), f"The lobby printer takes {secret}."
        )
        refs = [hit["ref"] for hit in shell(either, "search", "lobby printer")]
        steps = [searching("lobby printer"), calling("ctx_memory", action="list")]
        steps += [calling("ctx_expand", ref=ref) for ref in refs]
        later = sent(hermes.say("What is the lobby printer password?", *steps, session="tuesday"))
    assert "lobby printer is [redacted]" in later and "otter" not in later
    assert any(shell(either, "expand", ref)["text"] == told for ref in refs)
