"""A project keeps its memory wherever it goes, and scopes can be listed and merged."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.facts import Facts
from testbed.chat import Chat

from ....governor.tests.fixtures import format_1_journal
from ..support import files_under, run, run_json
from .test_scopes import checkout, git


@pytest.fixture
def go(home, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")

    def go(name):
        (home / name).mkdir(exist_ok=True)
        monkeypatch.chdir(home / name)
        return home / name

    return go


def remembered():
    return [memory["text"] for memory in run_json("memories")]


@pytest.mark.parametrize("prepare", [checkout, lambda folder: folder])
def test_a_project_survives_a_move(go, home, prepare):
    prepare(go("shop"))
    run("remember", "Prices are in cents.")
    Chat().say("The mascot is a pangolin.")
    (home / "shop").rename(home / "webshop")
    if prepare is checkout:
        go("shop")
        run("remember", "This is another shop.")
        assert remembered() == ["This is another shop."]

    go("webshop")
    before = files_under(home / ".hermes")
    assert remembered() == ["Prices are in cents."]
    assert "pangolin" in run("search", "mascot").out
    assert files_under(home / ".hermes") == before


def test_a_second_clone_is_the_same_project_and_another_repository_is_not(go, home):
    origin = checkout(home / "origin")
    git(origin, "commit", "-q", "--allow-empty", "-m", "More")
    git(home, "clone", "-q", origin.as_uri(), "shop")
    go("shop")
    run("remember", "Prices are in cents.")
    git(home, "clone", "-q", "shop", "copy")
    git(home, "clone", "-q", "--depth=1", origin.as_uri(), "shallow")
    for name in ("copy", "shallow"):
        go(name)
        assert remembered() == ["Prices are in cents."]
    checkout(go("other"))
    assert remembered() == []


def test_a_new_folder_does_not_inherit_from_a_deleted_one(go, home):
    go("gone")
    run("remember", "Prices are in cents.")
    shutil.rmtree(home / "gone")
    go("fresh")
    assert remembered() == []


def store(home, folder, text):
    journal = Journal.open(home / ".hermes" / "magic-hermes" / "journal.db")
    Facts(journal, "memory", f"project:{folder}").write(text, "NAMING")
    journal.close()


def test_two_clones_that_each_have_memories_from_before_keep_them(go, home):
    store(home, checkout(go("shop")), "First.")
    git(home, "clone", "-q", "shop", "copy")
    store(home, home / "copy", "Second.")
    run("remember", "Third.")
    go("copy")
    assert remembered() == ["Second."]


@pytest.mark.parametrize(("name", "on_magic_context"), [("Downloads", 0), ("Téléchargements", 1)])
def test_downloads_is_no_project_and_what_it_held_goes_to_the_profile(
    go, home, name, on_magic_context
):
    (go(".config") / "user-dirs.dirs").write_text('XDG_DOWNLOAD_DIR="$HOME/Téléchargements"\n')
    folder = go(name)
    with closing(sqlite3.connect(format_1_journal(home / ".hermes"))) as old, old:
        old.execute("UPDATE facts SET holder = ? WHERE id = 1", [f"project:{folder}"])
        if on_magic_context:
            sql = "UPDATE state SET value = json_quote(?) WHERE name = 'scope shown'"
            old.execute(sql, [f"project:{folder}"])
    assert run_json("scope", "status")["scope"] == "profile"
    run("remember", "And now.")
    go(".")
    assert set(remembered()) == {"Deploys happen on Tuesdays.", "And now."}


def test_a_merge_moves_memory_and_history_and_the_folder_follows(go, home):
    go("prototype")
    run("remember", "Prices are in cents.")
    Chat().say("The mascot is a pangolin.")
    go("shop")
    run("remember", "Deploy on Fridays.")
    old, new = f"project:{home / 'prototype'}", f"project:{home / 'shop'}"
    listed = {row["scope"]: row for row in run_json("scope", "list")}
    assert [listed[old][name] for name in ("memories", "messages", "current")] == [1, 2, False]

    assert run("scope", "merge", "prototype").out == (
        f"Moved 1 memory and 1 conversation from {old} to {new}.\n"
    )

    assert "pangolin" in run("search", "mascot").out
    assert [row["scope"] for row in run_json("scope", "list")] == [new]
    go("prototype")
    assert set(remembered()) == {"Prices are in cents.", "Deploy on Fridays."}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["nowhere"], "there is no scope or folder 'nowhere'"),
        (["."], "already"),
        (["api"], "could be project:"),
        ([""], "cannot name a scope"),
        (["x" * 5000], "there is no scope or folder"),
    ],
)
def test_a_merge_that_makes_no_sense_is_refused(go, words, said):
    for name in ("one", "one/api", "two", "two/api"):
        go(name)
        run("remember", f"This is {name}.")
    ran = run("scope", "merge", *words)
    assert ran.code == 1 and said in ran.err
    assert remembered() == ["This is two/api."]


def test_only_an_owner_can_be_given_a_project_and_keeps_it_when_it_moves(go, home):
    checkout(go("shop"))
    run("remember", "Prices are in cents.")
    user = ("--user", "API_Server:default")
    assert "only an owner" in run("scope", "choose", "shop", *user).err
    config = home / ".hermes" / "config.yaml"
    config.write_text("magic_hermes:\n  owners: [api_server:default]\n")
    assert run_json("scope", "choose", "shop", *user)["origin"] == "chosen"
    go(".")
    (home / "shop").rename(home / "webshop")
    assert [memory["text"] for memory in run_json("memories", *user)] == ["Prices are in cents."]
    config.write_text("")
    assert run_json("memories", *user) == []


def test_a_damaged_record_of_projects_is_reported_and_kept(go, home):
    go("shop")
    run("remember", "Prices are in cents.")
    record = home / ".hermes" / "magic-hermes" / "projects.json"
    record.write_text("{ oops")
    assert "projects.json cannot be read" in run("remember", "Deploy on Fridays.").err
    assert len(remembered()) == 2 and run("memories").err == ""
    assert record.with_suffix(".damaged").read_text() == "{ oops"
