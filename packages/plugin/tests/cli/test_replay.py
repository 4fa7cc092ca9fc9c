import json
import os

import pytest

from magic_hermes_bridge import manifest
from testbed.chat import Chat, log_lines

from ..support import files_under, run, run_json


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(home)


def test_a_session_or_its_file_is_compared_without_its_text(home, tmp_path):
    chat = Chat(window=64_000)
    for n in range(12):
        chat.say(f"Read zebra {n}.", output=log_lines(800, f"walrus{n}"))
    file = tmp_path / "chat.jsonl"
    file.write_text("\n".join(map(json.dumps, chat.messages)))
    run("replay")  # a newer Hermes lays out its folders when it is first imported
    before = files_under(home)

    shown = run("replay", "--target", "40000").out
    built_in, default, larger = run_json("replay", str(file), "--window=64000", "--target=50000")[
        "runs"
    ]

    assert shown.startswith("48 messages, 24 requests")
    assert "64,000  embedded  40,000" in shown
    assert "zebra" not in shown
    assert "walrus" not in shown
    assert built_in["engine"] == "built-in"
    assert built_in["folds"] > 0
    assert default["words_in_view"] == 1
    assert larger["largest_request"] <= 50_000
    assert files_under(home) == before


def test_a_folder_gives_the_mean_and_the_worst_session(tmp_path):
    folder = tmp_path / "sessions"
    folder.mkdir()
    for turns in (2, 9):
        chat = Chat(f"chat{turns}")
        for n in range(turns):
            chat.say(f"Read zebra {n}.", output=log_lines(500, f"walrus{n}"))
        (folder / f"{turns}.jsonl").write_text("\n".join(map(json.dumps, chat.messages)))
    (folder / "bad.json").write_text('{"role": ')

    ran = run("replay", str(folder), "--window=200000", "--prices=openai")
    result = run_json("replay", str(folder), "--window=200000")

    ratios = [session["runs"][1]["cost_ratio"] for session in result["sessions"]]
    assert result["summary"][1]["worst_cost_ratio"] == max(ratios) > min(ratios)
    assert ran.out.startswith("Sessions: 2")
    assert "Worst cost" in ran.out
    assert "bad.json is left out" in ran.err


@pytest.mark.upstream
def test_magic_context_is_replayed_away_from_the_users_store(home, upstream_root, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "auto")
    chat = Chat(window=64_000)
    for n in range(30):
        chat.say(f"Read zebra {n}.", output=log_lines(300, f"walrus{n}"))
    before = files_under(home), dict(os.environ)

    upstream = run_json("replay", "--target=40000")["runs"][-1]

    assert upstream["engine"] == "magic-context"
    assert upstream["folds"] > 0
    assert upstream["largest_request"] < 64_000
    assert upstream["words_in_view"] == 1
    assert (files_under(home), dict(os.environ)) == before


def test_a_copy_that_does_not_run_is_left_out_with_its_reason(home, node, monkeypatch):
    root = home / "copy"
    (root / "dist").mkdir(parents=True)
    (root / "dist" / "index.js").write_text('throw new Error("it is broken");')
    package = {"name": manifest().package, "version": manifest().tested_version, "type": "module"}
    (root / "package.json").write_text(json.dumps(package))
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(root))
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "auto")
    Chat().say("Hello.")

    ran = run("replay")

    assert (ran.code, "embedded" in ran.out, "magic-context" in ran.out) == (0, True, False)
    assert "Magic Context is left out" in ran.err
    assert "it is broken" in ran.err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "there is no conversation"),
        (("nobody",), "there is no session 'nobody'"),
        (("absent.jsonl",), "absent.jsonl: No such file"),
        (("lone.json",), "the conversation has no reply"),
        (("bad.json",), "bad.json: line 1"),
        (("lone.json", "--window", "100"), "at least 64,000"),
        (("lone.json", "--prices", "free"), "must be one of anthropic"),
    ],
)
def test_bad_input_is_named(home, words, said):
    (home / "lone.json").write_text('[{"role": "user", "content": "Hello"}]')
    (home / "bad.json").write_text('{"role": ')
    ran = run("replay", *words)
    assert ran.code == 1
    assert said in ran.err
