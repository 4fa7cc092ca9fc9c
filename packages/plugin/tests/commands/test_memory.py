"""`remember`, `forget` and `memories`, which behave the same on both backends."""

import json
import sqlite3
import subprocess
import threading
from contextlib import closing
from datetime import date

import pytest

import magic_hermes_bridge as bridge
from magic_hermes.cli.shell import ShellCaller
from magic_hermes.profile.home import journal_path
from magic_hermes_governor.journal import Journal
from magic_hermes_store._sqlite import writable
from testbed.chat import KEY

from ..support import Ran, files_under, run, run_json


@pytest.fixture
def embedded(tmp_path, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def magic(isolated_upstream, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["embedded", pytest.param("magic", marks=pytest.mark.upstream)])
def either(request):
    request.getfixturevalue(request.param)


def texts(*options):
    return [memory["text"] for memory in run_json("memories", *options)]


def commit(folder):
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def test_a_memory_is_saved_listed_found_cited_and_forgotten(either, tmp_path):
    commit(tmp_path)
    saved = run_json("remember", "Deploy", "from <release> & 東京.", "--category", "constraints")
    text, ref = "Deploy from <release> & 東京.", saved["ref"]
    assert run_json("memories") == [saved]
    assert run("memories") == Ran(0, line := f"#1 CONSTRAINTS {text} ({date.today()})\n", "")
    [hit] = run_json("search", "東京")
    assert (hit["source"], hit["text"], hit["ref"], hit["session"]) == ("memory", text, ref, None)
    assert run("expand", ref).out == f"{text}\n"

    assert run("forget", "#1").out == f"Forgotten in project:{tmp_path}:\n{line}"

    assert run_json("memories") == run_json("search", "deploy") == []
    assert run("expand", ref) == Ran(
        1, "", f"error: {ref} was removed, or belongs to another profile\n"
    )
    assert "there is no memory 1 in project:" in run("forget", "1").err


def test_a_credential_is_saved_only_if_a_person_insists(either, home):
    refused = run("remember", f"The key is {KEY}")
    assert refused.code == 1
    assert "holds an API key" in refused.err and "remember --force" in refused.err
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*.db*"))
    assert run("remember", "--force", f"The key is {KEY}").code == 0
    assert texts() == [f"The key is {KEY}"]


@pytest.mark.parametrize("in_git", ["", ".hermes"], ids=["dotfiles", "profile"])
def test_users_and_profiles_stay_apart_even_inside_one_repository(
    either, home, monkeypatch, in_git
):
    (home / ".hermes" / "profiles" / "work").mkdir(parents=True)
    commit(home / in_git)
    monkeypatch.chdir(home)
    ann = ("--user", "telegram:1")
    saved = run_json("remember", "Ann likes tea.", *ann)
    run("remember", "Work starts at nine.", "-p", "work")

    assert texts() == texts("--user", "telegram:2") == texts(*ann, "-p", "work") == []
    assert run("forget", str(saved["id"]), "--user", "telegram:2").code == 1
    assert (texts(*ann), texts("-p", "work")) == (["Ann likes tea."], ["Work starts at nine."])


@pytest.mark.parametrize("used", [False, True], ids=["new", "used"])
def test_a_look_writes_nothing(either, home, used):
    if used:
        run("remember", "Port 80.")
    before = files_under(home)
    looks = ("memories", "memories --all", "memories --changes", "search port", "scope status")
    for words in ("status", "sessions", "receipts", *looks):
        assert run(*words.split()).code == 0
    assert run("expand", "memory9-0000").code == run("forget", "9").code == 1
    assert files_under(home) == before


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["remember", " "], 1, "the text is empty"),
        (["remember", "a" * 8_001], 1, "at most 8,000 characters"),
        (["remember", "a", "--category", "gossip"], 2, "'gossip' is not one of"),
        (["remember", "a", "--user", "ann"], 2, "use PLATFORM:ID"),
        (["remember", "a", "-p", "nobody"], 1, "no profile nobody"),
        (["forget", "everything"], 1, "'everything' is not a memory's number or ref"),
        (["memories", "--undo", "last"], 1, "or a change such as 12.3"),
        (["memories", "--undo", "7.1"], 1, "there is no memory 7"),
        (["memories", "--history", "7"], 1, "there is no memory 7"),
    ],
)
def test_bad_input_is_named(embedded, home, words, code, said):
    ran = run(*words)
    assert (ran.code, ran.out, files_under(home)) == (code, "", {}) and said in ran.err


def test_forget_by_ref_means_that_very_wording(embedded):
    ref = run_json("remember", "Port 80.")["ref"]
    assert run("forget", "memory1-0000").code == 1
    assert run("forget", ref).code == 0


def test_stored_text_cannot_steer_the_terminal(embedded):
    run("remember", "red \x1b[31m and odd \udcff bytes")
    assert run("memories").out.startswith("#1 PROJECT_RULES red \\x1b[31m and odd ? bytes (")


def test_a_forgotten_memory_is_listed_on_request_and_can_be_saved_again(either):
    for _ in range(2):
        run("forget", str(run_json("remember", "Port 80.")["id"]))
    assert run("memories", "--all").out.endswith(f"Port 80. ({date.today()}) (forgotten)\n")
    again = run_json("remember", "Port 80.")
    assert texts() == texts("--all") == ["Port 80."]
    changes = run_json("memories", "--history", str(again["id"]))
    assert [c["action"] for c in changes] == ["saved", *["forgotten", "restored"] * 2]
    assert {change["author"] for change in changes} == {"user"}


def test_any_change_can_be_undone(either, home):
    with closing(Journal.open(journal_path(home / ".hermes"))) as journal:
        context = ShellCaller(home / ".hermes")
        store = context.profile.memories(context.viewer, lambda: journal)
        birch, tls = (store.write(text, "NAMING") for text in ("Host birch.", "Use TLS."))
        store.update(birch.id, "Host cedar.")
        merged = store.merge([birch.id, tls.id], "Host cedar, with TLS.")
    assert "1.3  " in (shown := run("memories", "--changes").out) and "merged into #3" in shown
    assert "changed by user\n    was: Host birch.\n    Host cedar.\n" in shown

    _, cedar, _ = run_json("memories", "--undo", str(merged.id))
    assert texts() == ["Host cedar.", "Use TLS."]
    run("memories", "--undo", f"{cedar['id']}.2")
    assert texts() == ["Host birch.", "Use TLS."]
    assert "already as it was" in run("memories", "--undo", f"{cedar['id']}.2").err
    assert "has versions 1 to 5" in run("memories", "--undo", f"{cedar['id']}.6").err
    run("memories", "--undo", str(cedar["id"]))
    assert texts() == ["Host cedar.", "Use TLS."]


def test_a_similar_memory_is_named(either):
    run("remember", "Staging is on port 5433")
    assert run("remember", "Staging is on port 6543").out.endswith(
        "If it replaces this one, `magic-hermes forget 1`:\n"
        f"#1 PROJECT_RULES Staging is on port 5433 ({date.today()})\n"
    )


def test_a_personal_memory_is_listed_in_every_project_beside_hermes_own(either, home, monkeypatch):
    run("remember", "--me", "I am allergic to peanuts.")
    (folder := home / ".hermes" / "memories").mkdir(parents=True)
    (folder / "USER.md").write_bytes("\ufeffPrefers tea\r\n§\r\nLives in Köln\r\n".encode())
    monkeypatch.chdir(home)
    assert run("memories").out == (
        "No memories in profile.\n\n"
        f"From personal:owner:\n#1 PERSONAL I am allergic to peanuts. ({date.today()})\n\n"
        "In Hermes' USER.md:\n- Prefers tea\n- Lives in Köln\n"
    )
    assert run("memories", "--user", "telegram:2").out == "No memories in user:telegram:2.\n"
    assert "USER.md says that already" in run("remember", "I prefer tea").err

    (home / ".hermes" / "config.yaml").write_text("memory: {user_profile_enabled: false}")
    assert run("remember", "I prefer tea").code == 0


@pytest.mark.upstream
def test_leaving_takes_the_memories_along_as_they_are_now(magic, home, monkeypatch):
    run("remember", "Port 80.")
    run("remember", "Use TLS.")
    run("remember", "--me", "I am allergic to peanuts.")
    with writable(bridge.store_path()) as store:  # as Pi would
        later = "updated_at = updated_at + 9000"
        store.execute(f"UPDATE memories SET content = 'Port 443.', {later} WHERE id = 1")
        store.execute(f"UPDATE memories SET status = 'archived', {later} WHERE id = 2")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    before = files_under(home)
    assert texts() == ["Port 443.", "I am allergic to peanuts."]
    assert files_under(home) == before

    run("memories", "--undo", "2")
    bridge.store_path().write_bytes(b"no longer read")
    assert texts() == ["Port 443.", "Use TLS.", "I am allergic to peanuts."]


@pytest.mark.upstream
def test_a_store_of_a_later_release_is_left_alone_and_the_journal_takes_over(magic):
    run("remember", "Port 80.")
    with closing(sqlite3.connect(bridge.store_path())) as store, store:
        store.execute("UPDATE schema_migrations SET version = 9000 WHERE version = 1")
    saved = run("remember", "Use TLS.")
    assert saved.code == 0 and "9000" in saved.err
    assert [memory["text"] for memory in json.loads(run("memories", "--json").out)] == [
        "Port 80.",
        "Use TLS.",
    ]
    with closing(sqlite3.connect(bridge.store_path())) as store:
        assert store.execute("SELECT content FROM memories").fetchall() == [("Port 80.",)]


@pytest.mark.upstream
def test_upstream_switched_off_means_the_embedded_backend_as_it_does_in_hermes(magic):
    bridge.user_config_path().write_text(json.dumps({"enabled": False}))
    run("remember", "Port 80.")
    assert texts() == ["Port 80."] and run_json("status")["backend"] == "embedded"
    assert not bridge.store_path().exists()


@pytest.mark.upstream
def test_forget_also_reaches_the_copy_that_the_embedded_backend_has(magic, monkeypatch):
    run("remember", "Port 80.")
    with monkeypatch.context() as patch:
        patch.setenv("MAGIC_HERMES_BACKEND", "embedded")
        run("remember", "Use TLS.")
        run("remember", "Port 80.")
    run("forget", "1")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    assert texts() == ["Use TLS."]


def test_a_save_outlasts_the_last_step_of_an_erasure(embedded, home):
    run("remember", "Port 80.")
    journal = journal_path(home / ".hermes")
    with closing(sqlite3.connect(journal, check_same_thread=False)) as eraser:
        eraser.execute("UPDATE generation SET number = number + 1")
        finishing = threading.Timer(3, eraser.commit)
        finishing.start()
        saved = run("remember", "Use TLS.")
        finishing.join()
    assert (saved.code, texts()) == (0, ["Port 80.", "Use TLS."])
