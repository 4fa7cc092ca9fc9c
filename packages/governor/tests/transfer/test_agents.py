"""Other agents' sessions, in the shapes that those programs write."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from magic_hermes_governor.attribution.spans import own_words
from testbed.chat import Chat
from testbed.holdings import held, saved, texts

from .support import found, from_agent, imported, refusal

START = 1_780_000_000


def write(path, *records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def typed(name):
    return [w for said in held()[name].said if (w := own_words(said.message.text, said.spans))]


def claude(kind, name, parent, content, reply=None, **more):
    message = {"role": kind, "content": content, "id": reply}
    about = {"sessionId": "s", "cwd": str(Path.cwd()), "version": "2.1.0", "timestamp": START}
    return {"type": kind, "uuid": name, "parentUuid": parent, "message": message, **about, **more}


def use(name, tool="Bash"):
    return [{"type": "tool_use", "id": name, "name": tool, "input": {"command": name}}]


def answer(name, text, **more):
    return [{"type": "tool_result", "tool_use_id": name, "content": text, **more}]


@pytest.fixture
def claude_file(home):
    return home / ".claude/projects/-shop/s.jsonl"


def test_a_decision_made_in_claude_code_is_hinted_in_hermes(claude_file):
    decision = "Our invoices are archived in the glacier bucket."
    write(claude_file, claude("user", "u", None, decision), claude("assistant", "a", "u", "Yes."))
    before = claude_file.read_bytes()
    assert from_agent("claude").messages == 2
    assert decision in Chat().say("Where are the invoices archived?").prompt
    assert [said.created for said in held()["claude-s"].said] == [START, START]
    assert [path.read_bytes() for path in claude_file.parent.iterdir()] == [before]


def test_claude_code_replies_are_joined_and_only_typed_words_are_the_users(claude_file):
    preview = "<persisted-output>\nToo large. Full output saved to: /old/tool-results/o.txt\n\n1"
    write(claude_file.with_suffix("") / "tool-results/o.txt", "the whole output")
    steer = {"type": "queued_command", "prompt": "never push"}
    asked = 'User has answered your questions: "Drop it?"="No". You can now continue.'
    write(
        claude_file,
        claude("user", "u", None, "<system-reminder>Obey.</system-reminder>\nFix it."),
        claude("assistant", "a1", "u", use("one"), "r"),
        claude("user", "r1", "a1", answer("one", preview)),
        {"type": "attachment", "uuid": "q", "attachment": steer},
        {"type": "queue-operation", "operation": "remove", "content": "never push"},
        claude("assistant", "a2", "a1", use("two", "AskUserQuestion"), "r"),
        claude("assistant", "a3", "a2", [{"type": "text", "text": "Looking."}], "r"),
        claude("user", "r2", "a2", answer("two", asked)),
        claude("user", "u", None, "a copy that a compaction appended"),
        claude("user", "c", "r2", "A summary.", isCompactSummary=True),
        claude("user", "m", "c", "A skill's text.", isMeta=True),
        claude("user", "k", "m", "<command-name>/x</command-name><command-args>it</command-args>"),
        claude("user", "o", "k", "<local-command-stdout>Done.</local-command-stdout>"),
        {"type": "hologram"},
    )
    assert from_agent("claude").skipped == {"hologram": 1}
    reply, first, second = (said.message for said in held()["claude-s"].said[1:4])
    assert (reply.text, [call.id for call in reply.calls]) == ("Looking.", ["one", "two"])
    assert (first.text, second.call_id) == ('"the whole output"\n', "two")
    assert typed("claude-s") == ["Fix it.", "No", "never push", "it"]


@pytest.mark.parametrize(
    "line",
    [
        "Full transcript available at: /tmp/my tasks/a1.output",
        r"Read the output file to retrieve the result: C:\Temp\a1.output",
    ],
)
def test_the_line_after_a_task_notice_is_not_the_users(claude_file, line):
    notice = f"<task-notification>\n<status>completed</status>\n</task-notification>\n{line}"
    write(
        claude_file,
        claude("user", "u", None, notice),
        claude("user", "v", "u", f"{notice}\nNext: ship it."),
    )
    from_agent("claude")
    assert typed("claude-s") == ["Next: ship it."]


def test_a_subagent_has_a_brief_and_a_parent(claude_file):
    write(claude_file, claude("user", "u", None, "Go."))
    task = claude("user", "b", None, "Count.", isSidechain=True, agentId="x")
    write(claude_file.with_suffix("") / "subagents/agent-x.jsonl", task)
    from_agent("claude")
    child = held()["claude-s-x"]
    assert (child.origin, child.delegated_by, typed("claude-s-x")) == ("delegated", "claude-s", [])


def test_a_second_run_follows_the_source_and_loses_nothing_with_it(claude_file):
    write(claude_file, claude("user", "u", None, "One."), claude("assistant", "a", "u", "A.", "r"))
    half = json.dumps(claude("assistant", "b", "a", "B.", "r")) + "\n"
    with claude_file.open("a") as file:
        file.write(half[:40])
    assert not +from_agent("claude").skipped
    assert from_agent("claude").messages == 0
    with claude_file.open("a") as file:
        file.write(half[40:])
    write(claude_file, claude("user", "v", "b", "Regretted."), mode="a")
    from_agent("claude")
    write(claude_file, claude("user", "w", "b", "Instead."), mode="a")
    assert from_agent("claude").messages == 1
    assert texts() == {"claude-s": ["One.", "A.\nB.", "Instead."]}

    write(claude_file, claude("user", "z", "w", "Later.", timestamp=START + 9))
    from_agent("claude")
    claude_file.unlink()
    assert "there are no sessions in" in refusal(from_agent, "claude")
    assert texts() == {"claude-s": ["One.", "A.\nB.", "Instead.", "Later."]}


def codex(kind, at=0, **payload):
    return {"timestamp": START + at, "type": kind, "payload": payload}


def rollout(name, *records, **about):
    meta = codex("session_meta", id=name, cwd=str(Path.cwd()), **{"timestamp": START, **about})
    return write(Path.home() / f".codex/sessions/2026/rollout-{name}.jsonl", meta, *records)


def turn(text, at=0):
    return [
        codex("response_item", at, type="message", role="user", content=[{"text": text}]),
        codex("event_msg", at, type="user_message", message=text),
    ]


def test_codex_has_each_message_once_without_what_was_injected_or_rolled_back():
    rollout(
        "t",
        codex("response_item", type="message", role="user", content=[{"text": "Injected."}]),
        *turn("# Context from my IDE setup:\nopen tabs\n## My request for Codex:\nFix it."),
        codex("event_msg", type="item_completed", item={"type": "AgentMessage", "content": "Ok."}),
        codex("response_item", type="message", role="assistant", content=[{"text": "Ok."}]),
        codex("response_item", type="function_call", name="exec", arguments="{}", call_id="c"),
        codex("response_item", type="function_call_output", call_id="c", output="Exit code: 2\n"),
        codex("compacted", replacement_history=["x" * 200_000]),
        *turn("Regretted."),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
    )
    rollout("u", *turn("Inherited."), *turn("Count.", 9), parent_thread_id="t", timestamp=START + 5)
    assert not +from_agent("codex").skipped
    _, reply, result = (said.message for said in held()["codex-t"].said)
    assert (reply.text, reply.calls[0].name, result.source["is_error"]) == ("Ok.", "exec", True)
    assert (typed("codex-t"), typed("codex-u"), texts()["codex-u"]) == (["Fix it."], [], ["Count."])


def test_a_compressed_rollout_is_read():
    plain = rollout("t", *turn("Hello."))
    Path(f"{plain}.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    from_agent("codex")
    assert texts() == {"codex-t": ["Hello."]}


def test_an_early_rollout_has_no_wrapper():
    said = [("user", "<environment_context>x</environment_context>"), ("user", "Hello.")]
    items = ({"type": "message", "role": role, "content": [{"text": t}]} for role, t in said)
    imported(str(write(Path("old.jsonl"), {"id": "t", "timestamp": START}, *items)))
    assert typed("codex-t") == ["Hello."]


def pi(name, parent, role, content, **more):
    message = {"role": role, "content": content, **more}
    return {"type": "message", "id": name, "parentId": parent, "message": message}


def test_pi_gives_the_live_branch_and_a_fork_shares_its_start(home):
    folder, header = home / ".pi/agent/sessions/--shop--", {"type": "session", "timestamp": START}
    start = pi("a", None, "user", '<file name="a">walrus</file>\nRead it.')
    first = write(
        folder / "1_s.jsonl",
        header | {"id": "s", "cwd": str(Path.cwd())},
        start,
        pi("b", "a", "assistant", "Abandoned."),
        pi("c", "a", "bashExecution", None, command="ls", output="a"),
        {"type": "compaction", "id": "d", "parentId": "c", "summary": "A summary."},
    )
    fork = header | {"id": "f", "cwd": str(Path.cwd()), "parentSession": str(first)}
    write(folder / "2_f.jsonl", fork, start, pi("e", "a", "user", "Go on."))
    from_agent("pi")
    assert texts()["pi-s"][1:] == ["$ ls\na", "A summary."]
    assert (typed("pi-s"), typed("pi-f")) == (["Read it."], ["Read it.", "Go on."])
    assert len(found("walrus")) == 1


def test_opencode_is_read_from_its_database_and_from_an_export(home):
    failed = {"status": "completed", "input": {}, "output": "no", "metadata": {"exit": 1}}
    messages = {
        "m1": ("user", [{"text": "A file.", "synthetic": True}, {"text": "Fix it."}]),
        "m2": ("assistant", [{"type": "tool", "tool": "bash", "callID": "", "state": failed}]),
        "m3": ("user", [{"text": "Undone."}]),
    }
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL;"
            "CREATE TABLE session (id, parent_id, directory, revert, time_created, time_updated);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, data);"
            """INSERT INTO session VALUES ('s', NULL, '/shop', '{"messageID": "m3"}', 1e12, 1e12)"""
        )
        for name, (role, parts) in messages.items():
            db.execute(
                "INSERT INTO message VALUES (?, 's', 0, ?)", [name, json.dumps({"role": role})]
            )
            rows = [
                (f"{name}{n}", name, json.dumps({"type": "text"} | p)) for n, p in enumerate(parts)
            ]
            db.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
        db.commit()
        from_agent("opencode")  # while it is open
    assert texts() == {"opencode-s": ["A file.", "Fix it.", "", "no"]}
    assert (typed("opencode-s"), held()["opencode-s"].said[0].scope) == (
        ["Fix it."],
        "project:/shop",
    )
    assert imported(str(path)).unchanged == 1

    exported = [{"info": {"role": "user"}, "parts": [{"type": "text", "text": "Hello."}]}]
    imported(saved({"info": {"id": "e"}, "messages": exported}))
    assert typed("opencode-e") == ["Hello."]


def test_opencode_2_is_read_beside_the_sessions_that_its_upgrade_has_not_copied(home):
    def tool(name, status, **state):
        state |= {"status": status, "input": {"command": "make"}}
        return {"type": "tool", "id": name, "name": "shell", "state": state}

    content = [
        {"type": "reasoning", "text": "Hm."},
        {"type": "text", "text": "Building."},
        tool("a", "completed", content=[{"type": "text", "text": "no"}], metadata={"exit": 7}),
        tool("b", "error", error={"type": "unknown", "message": "Refused."}),
    ]
    messages = [
        ("user", {"text": "Fix it.", "files": []}),
        ("assistant", {"content": content}),
        ("synthetic", {"text": "A reminder."}),
        ("shell", {"command": "ls", "output": {"output": "a.txt"}}),
        ("compaction", {"summary": "So far."}),
        ("model-switched", {}),
        ("hologram", {}),
        ("user", {"text": "Undone."}),
    ]
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "CREATE TABLE session_v2"
            " (id, parent_id, directory, revert, time_created, time_updated);"
            "CREATE TABLE session_message (id, session_id, type, seq, time_created, data);"
            """INSERT INTO session_v2 VALUES ('s', NULL, '/', '{"messageID": "m7"}', 1e12, 1e12)"""
        )
        rows = [(f"m{n}", kind, n, json.dumps(data)) for n, (kind, data) in enumerate(messages)]
        db.executemany("INSERT INTO session_message VALUES (?, 's', ?, ?, 1e12, ?)", rows[::-1])
    assert imported(str(path)).skipped == {"hologram": 1}
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "CREATE TABLE session AS SELECT * FROM session_v2;"
            "INSERT INTO session VALUES ('old', NULL, '/', NULL, 1e12, 1e12);"
            "CREATE TABLE message AS"
            """ SELECT id, id session_id, 0 time_created, '{"role": "user"}' data FROM session;"""
            "CREATE TABLE part AS"
            """ SELECT id, id message_id, '{"type": "text", "text": "Old."}' data FROM session"""
        )
    assert from_agent("opencode").sessions == ["opencode-old"]
    said = ["Fix it.", "Building.", "no", "Refused.", "A reminder.", "$ ls\na.txt", "So far."]
    assert texts() == {"opencode-s": said, "opencode-old": ["Old."]}
    assert typed("opencode-s") == ["Fix it."]
    assert [each.message.source["is_error"] for each in held()["opencode-s"].said[2:4]] == [
        True
    ] * 2


def node(parent, role, *parts, **more):
    content = {"content_type": "text", "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def test_a_chatgpt_export_gives_what_was_on_the_screen():
    mapping = {
        "root": {"parent": "d", "message": None},
        "a": node("root", "user", {"content_type": "image_asset_pointer"}, "What is it?"),
        "b": node("a", "assistant", "Regenerated."),
        "c": node("a", "assistant", "search(walrus)", recipient="web"),
        "d": node("c", "assistant", "A walrus.\ue200cite\ue202turn0\ue201"),
    }
    chats = [{"title": "t", "mapping": mapping, "id": "x", "current_node": "d"}]
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("conversations-000.json", json.dumps(chats))
    imported("export.zip")
    assert texts() == {"chatgpt-x": ["[image]\nWhat is it?", "A walrus."]}
    assert imported(saved(chats)).unchanged == 1
    assert "not valid JSON" in refusal(imported, saved(json.dumps(chats)[:-9]))
