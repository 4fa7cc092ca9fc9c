"""`search` and `index`, and the models that they use."""

import json
import os
import subprocess
import sys
import threading
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

import pytest

from magic_hermes.profile.search import DEFAULT_MODEL
from testbed.chat import Chat

from ..support import files_under, run, run_json


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(home)
    (home / ".hermes").mkdir()


def configure(home, text):
    (home / ".hermes" / "config.yaml").write_text(text)


def test_a_hit_has_its_citation_its_date_and_a_pointer_to_what_followed():
    chat, today = Chat(), date.today().isoformat()
    chat.say("My dentist appointment is on Tuesday.")
    chat.say("Sorry, they moved it to Friday.")
    assert run("search", "dentist").out == (
        f"{chat.ref(1)}  user, message 1 of chat, {today}\n"
        "    My dentist appointment is on Tuesday.\n"
        f"    [said later: {chat.ref(3)} ({today})]\n"
    )
    [hit] = run_json("search", "dentist")
    assert [later["ref"] for later in hit.pop("afterwards")] == [chat.ref(3)]
    assert hit == {
        "source": "message",
        "session": "chat",
        "ordinal": 1,
        "role": "user",
        "text": "My dentist appointment is on Tuesday.",
        "ref": chat.ref(1),
        "date": today,
        "label": "user",
        "found_by": "words: dentist",
    }


def test_a_miss_says_where_else_that_person_has_hits(home, monkeypatch):
    (home / "lab" / ".git").mkdir(parents=True)
    monkeypatch.chdir(home / "lab")
    Chat().say("The checksum is zebra-4471.")
    Chat("theirs", user="telegram:2").say("I own a zebra.")
    (home / "shop" / ".git").mkdir(parents=True)
    monkeypatch.chdir(home / "shop")
    elsewhere = f"There are matches in other scopes: 1 in project:{home / 'lab'}."
    assert elsewhere in run("search", "zebra").out
    assert elsewhere in Chat("here").tool("ctx_search", query="zebra")
    assert "other scopes" not in Chat("third", user="telegram:3").tool("ctx_search", query="zebra")
    for wider in (["--all"], ["--session", "chat"]):
        assert [hit["session"] for hit in run_json("search", "zebra", *wider)] == ["chat"]


def test_that_holds_for_memories_too_but_not_for_another_persons(home, monkeypatch):
    Chat().remember("Staging is on port 5433.")
    Chat("theirs", user="telegram:2").remember("My staging is on port 1.")
    (home / "shop" / ".git").mkdir(parents=True)
    monkeypatch.chdir(home / "shop")
    assert "in other scopes: 1 in profile." in run("search", "staging").out
    [hit] = run_json("search", "staging", "--all")
    assert hit["text"] == "Staging is on port 5433."
    assert run_json("search", "staging", "--all", "--user", "telegram:3") == []


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_dates_are_in_the_zone_that_hermes_has(home, zone):
    configure(home, f"timezone: {zone}\n")
    Chat().say("Hello there.")
    today = datetime.now(ZoneInfo(zone)).date().isoformat()
    assert [hit["date"] for hit in run_json("search", "--since", "today")] == [today] * 2
    assert run_json("search", "hello", "--until", "yesterday") == []


def test_the_tool_takes_a_period_without_words():
    Chat().say("Hello there.")
    assert "Hello there." in Chat("later").tool("ctx_search", since="yesterday")
    assert "since takes a date" in run("search", "--since", "soon").err


def test_the_installed_model_finds_what_was_meant_and_tells_nobody(home):
    Chat().say("Peanuts give me hives and make my throat swell.")
    Chat("other").say("The staging server listens on port 5433.")
    question = "Do I have any food intolerances?"
    assert run_json("search", question) == []
    # In a process of its own, as onnxruntime reads its settings once.
    command = [
        sys.executable,
        "-m",
        "magic_hermes.cli",
        "install",
        "--semantic",
        "--backend=embedded",
    ]
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    installed = subprocess.run(command, env=environment, capture_output=True, text=True)
    if "could not be fetched" in installed.stderr:
        pytest.skip("Hugging Face is out of reach")
    assert installed.returncode == 0, installed.stderr
    assert not list(home.rglob("deviceid"))
    assert run_json("index")["embedded"] == 4
    before = files_under(home)
    first = run_json("search", question)[0]
    assert (first["session"], first["ordinal"], first["found_by"]) == ("chat", 1, "meaning")
    assert files_under(home) == before

    with (DEFAULT_MODEL.folder / "tokenizer.json").open("a") as file:
        file.write(" ")
    ran = run("search", "peanuts")
    assert "Peanuts" in ran.out
    assert "is damaged; run `magic-hermes install --semantic`" in ran.err


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.add((self.path, self.headers["Authorization"], body["model"]))
            rows = [{"embedding": [len(text) % 9 == n for n in range(9)]} for text in body["input"]]
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps({"data": rows}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status = set(), 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_model_can_be_on_hermes_own_endpoint(home, endpoint):
    url = f"http://127.0.0.1:{endpoint.server_port}/v1"
    model = f"model: {{base_url: '{url}', api_key: k}}\n"
    configure(home, model + "magic_hermes: {embedding_model: 'hermes:small'}\n")
    Chat().say("nine long")
    assert run("index").out == "Search: by words and by meaning (2 of 2 messages embedded)\n"
    assert run_json("search", "also 9 ch")[0]["text"] == "nine long"
    assert endpoint.asked == {("/v1/embeddings", "Bearer k", "small")}
    endpoint.status = 429
    assert "answered with status 429" in run("index").err
    assert run_json("search", "nine")[0]["text"] == "nine long"


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("someone/model", "run `magic-hermes install --semantic`"),
        ("~/nowhere", "No such file or directory"),
        ("minilm", "embedding_model takes OWNER/NAME"),
        ("hermes:small", "has no auxiliary.mc_embedding.base_url"),
    ],
)
def test_words_serve_when_the_model_is_not_there(home, setting, problem):
    configure(home, f"magic_hermes: {{embedding_model: '{setting}'}}\n")
    Chat().say("Hello there.")
    ran = run("search", "hello")
    assert "Hello there." in ran.out
    assert problem in ran.err
