"""An agent's session on each surface, with a real journal and no model."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes.hermes import callers, completions, internals, profiles, sessions
from magic_hermes.hermes.session import AgentSession
from magic_hermes.profile.profile import LiveProfile
from magic_hermes.profile.settings import Settings
from magic_hermes_governor.journal.audience import ORIGIN, PARTICIPANTS
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.providers import Budget

DIRECT = {"_chat_type": "dm"}
ANN = {"platform": "telegram", "_user_id": "1", "_user_name": "Ann", "_chat_id": "1"} | DIRECT
BOB = {"platform": "telegram", "_user_id": "2", "_user_name": "Bob", "_chat_id": "2"} | DIRECT
EVE = {"platform": "telegram", "_user_id": "3", "_chat_id": "3"} | DIRECT
GROUP = {"_chat_id": "-100", "_chat_type": "group"}


class Agent:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Runner:
    def may_work_in_background(self):
        return False


@pytest.fixture(autouse=True)
def profile(home, monkeypatch):
    settings = Settings(backend="embedded", owners=("telegram:3",))
    profile = LiveProfile(home / ".hermes", settings, Runner())
    monkeypatch.setattr(profiles, "current", lambda: profile)
    monkeypatch.setattr(internals, "configured_folder", str)
    monkeypatch.delenv("TERMINAL_CWD", raising=False)
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")
    return profile


def built(session_id, platform="cli", **attributes):
    session = AgentSession()
    session.kept_agent = Agent(platform=platform, **attributes)
    session.bind(session_id, None, session.kept_agent)
    return session


def turn(session_id, text="Hello.", **attributes):
    session = built(session_id, **attributes)
    transcript = session.conversation.snapshot()
    history = [{"role": e.role, "content": transcript.read(e).text} for e in transcript.entries]
    history.append({"role": "user", "content": text})
    session.open_turn(history, attributes.get("_user_id", ""))
    session.close_turn([*history, {"role": "assistant", "content": "Noted."}])
    return session


def search(session, query):
    return session.call_tool("ctx_search", {"query": query}, None)


@pytest.mark.parametrize(
    ("agent", "origin", "reader"),
    [
        ({}, "terminal", ""),
        ({"platform": "tui"}, "terminal", ""),
        (ANN, "direct", "telegram:1"),
        (ANN | GROUP, "shared", "chat:telegram:-100"),
        (EVE | GROUP, "shared", "chat:telegram:-100"),
        (GROUP | {"platform": "telegram"}, "shared", "chat:telegram:-100"),
        (ANN | {"_chat_type": "something new"}, "shared", "chat:telegram:1"),
        (ANN | {"_chat_type": None}, "shared", "chat:telegram:1"),
        (
            ANN | {"_chat_type": None, "_gateway_session_key": "agent:main:telegram:dm:1"},
            "direct",
            "telegram:1",
        ),
        ({"platform": "desktop", "_user_id": "ann"}, "direct", "desktop:ann"),
        (ANN | {"platform": "slack", "_chat_id": "D01", "_chat_type": "dm"}, "direct", "slack:1"),
        (
            ANN | {"platform": "slack", "_chat_id": "G01", "_chat_type": "dm"},
            "shared",
            "chat:slack:G01",
        ),
        ({"platform": "api_server", "_gateway_session_key": "ann"}, "direct", "api_server:ann"),
        ({"platform": "api_server"}, "direct", "api_server:default"),
    ],
)
def test_each_surface_has_its_origin_and_its_reader(agent, origin, reader):
    conversation = turn("s", **agent).conversation
    assert (conversation.snapshot().state(ORIGIN), conversation.snapshot().owner) == (
        origin,
        reader,
    )
    assert (conversation.viewer.personal is None) == (origin == "shared")
    assert conversation.viewer.is_owner == (origin == "terminal")


def test_a_thread_knows_who_said_each_thing_and_only_they_find_it_later():
    turn("thread", "The kiln is hot.", **ANN | GROUP)
    transcript = turn("thread", "So is the glaze.", **BOB | GROUP).conversation.snapshot()
    assert transcript.state(PARTICIPANTS) == {"telegram:1": "Ann", "telegram:2": "Bob"}
    assert [e.spans[0].speaker for e in transcript.entries[::2]] == ["telegram:1", "telegram:2"]
    assert "is hot" in search(turn("bob", **BOB), "kiln")
    assert "is hot" not in search(turn("eve", **EVE), "kiln")
    assert "is hot" not in search(turn("other", **BOB | GROUP | {"_chat_id": "-200"}), "kiln")


def test_a_direct_chat_becomes_shared_when_a_second_person_speaks():
    turn("room", **ANN)
    assert turn("room", **BOB | {"_chat_id": "1"}).viewer().scope.key == "chat:telegram:1"
    assert turn("room", **ANN).viewer().scope.key == "chat:telegram:1"


def test_a_conversation_keeps_its_readers_when_nobody_is_named():
    turn("thread", **ANN | GROUP)
    turn("ann", **ANN)
    assert turn("thread").viewer().scope.key == "chat:telegram:-100"
    assert (
        built("ann", platform="telegram", _chat_id="1", **DIRECT).viewer().scope.key
        == "user:telegram:1"
    )


def test_what_the_terminal_said_before_a_handover_is_not_opened_to_the_group():
    turn("moved", "My salary is 91357.")
    turn("moved", "The kiln is hot.", **ANN | GROUP)
    found = search(turn("later", **BOB | GROUP), "salary kiln")
    assert "is hot" in found and "91357" not in found


def test_a_gateways_helper_agent_is_not_the_terminal(monkeypatch):
    turn("owner", "My salary is 91357.")
    monkeypatch.setattr(internals, "runs_gateway", lambda: True)
    assert "91357" not in search(turn("comment", platform=None), "salary")


def test_a_delegated_task_has_its_parents_readers_and_no_speaker():
    child = built("child", platform="subagent")
    child.inherit_from(turn("thread", **ANN | GROUP))
    viewer = child.viewer()
    assert (viewer.scope.key, viewer.origin, child.speaker) == (
        "chat:telegram:-100",
        "delegated",
        None,
    )


def test_the_folder_is_that_of_the_conversation_and_not_of_the_process(home, monkeypatch):
    session = built("s")
    assert session.viewer().scope.key == f"project:{home / 'shop'}"
    monkeypatch.setenv("TERMINAL_CWD", str(home))
    assert (
        session.viewer().scope.key == built("new").viewer().scope.key == f"project:{home / 'shop'}"
    )
    assert built("editor", platform="acp", session_cwd=str(home)).viewer().scope.key == "profile"


def test_over_ssh_the_project_is_the_remote_folder_of_the_session(profile, monkeypatch):
    from tools import terminal_tool

    profile.home.mkdir(exist_ok=True)
    (profile.home / "config.yaml").write_text("terminal: {backend: ssh, ssh_host: b, cwd: /app}")
    monkeypatch.setattr(terminal_tool, "_task_env_overrides", {})
    terminal_tool.register_task_env_overrides("window", {"cwd": "/blog"})
    assert built("s").viewer().scope.key == "project:ssh://b/app"
    assert built("window", platform="tui").viewer().scope.key == "project:ssh://b/blog"
    assert built("ann", **ANN).viewer().scope.key == "user:telegram:1"


def test_a_command_opens_a_resumed_conversation_that_has_no_agent_yet(monkeypatch):
    class Terminal:
        session_id = "resumed"

        def process_command(self):
            return callers.session()

    turn("resumed", "The kiln is hot.")
    monkeypatch.setattr(sessions, "find", lambda _: None)
    monkeypatch.setattr(completions, "configured_model", lambda window: ChatModel("next", window))
    session = Terminal().process_command()
    assert session.conversation.snapshot().entries and session.model.name == "next"


def test_two_api_callers_with_one_id_each_find_their_own_session(monkeypatch):
    ann, bob = (built("api-1", platform="api_server") for _ in range(2))
    ann.gateway_key, bob.gateway_key = "ann", "bob"
    sessions.remember(ann)
    sessions.remember(bob)
    monkeypatch.setattr(internals, "session_variable", lambda _: "ann")
    assert sessions.find("api-1") is ann


@pytest.mark.parametrize(
    ("made", "delivered", "scope"),
    [
        (("1", "1"), ["1"], "user:telegram:1"),
        (("1", "1"), [], "user:telegram:1"),
        (("1", "-100"), ["-100"], "chat:telegram:-100"),
        (("1", "-100"), ["1"], "user:telegram:1"),
        (("1", "1"), ["2"], "chat:cron:job"),
        (("1", "1"), ["1", "-100"], "chat:cron:job"),
        (None, [], "project:{home}/shop"),
        (None, ["3"], "project:{home}/shop"),
        (None, ["2"], "user:telegram:2"),
        (None, ["-100"], "chat:telegram:-100"),
        (None, ["never seen"], "chat:telegram:never seen"),
    ],
)
def test_a_job_has_the_scope_of_those_who_read_it(
    profile, home, monkeypatch, made, delivered, scope
):
    profile.home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(profile.home / "state.db")) as host, host:
        host.execute("CREATE TABLE sessions (id, source, user_id, chat_id, chat_type, started_at)")
        rows = [("1", "1", "dm"), ("2", "2", "dm"), ("1", "-100", "group")]
        host.executemany("INSERT INTO sessions VALUES (random(), 'telegram', ?, ?, ?, 0)", rows)
    origin = made and {"platform": "telegram", "user_id": made[0], "chat_id": made[1]}
    job = {"origin": origin, "workdir": str(home / "shop")}
    targets = [{"platform": "telegram", "chat_id": chat} for chat in delivered]
    monkeypatch.setattr(internals, "cron_job", {"job": (job, targets)}.get)

    found = built("cron_job_20260101_060000", platform="cron").viewer()

    assert (found.scope.key, found.origin) == (scope.format(home=home), "cron")


def test_an_embedded_turn_enters_no_file_of_magic_context(profile):
    turn("earlier", "The kiln is fired on Tuesdays.")
    entered = set()
    sys.setprofile(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        session, prompt = built("s"), {"role": "user", "content": "When is the kiln fired?"}
        session.open_turn([prompt], "")
        session.conversation.prepare("Be brief.", [from_chat(prompt)], Budget(100_000, 4_000))
        saving = {"action": "write", "content": "Fire on Tuesdays.", "category": "CONSTRAINTS"}
        assert session.call_tool("ctx_memory", saving, None).startswith("Saved")
        session.close_turn([prompt, {"role": "assistant", "content": "On Tuesdays."}])
    finally:
        sys.setprofile(None)
    folders = {path.parent.name for path in entered}
    assert {"conversation", "memory"} <= folders
    assert not folders & {"magic_context", "agents", "magic_hermes_store"}
