"""The benchmark measures the engine that it names."""

import json
import re
import sys

import pytest

from magic_hermes_bridge import find_runtime
from testbed.bench import engines
from testbed.bench.comparison import compare
from testbed.bench.control import compare_hosts
from testbed.bench.quiz import Endpoint, quiz
from testbed.bench.replay import read_recording, replay
from testbed.chat import log_lines
from testbed.hermes import Hermes
from testbed.provider import Provider, Reply


def test_an_engine_that_hermes_cannot_load_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("context:\n  engine: absent\n")
    absent = engines.other("peer", sys.executable, tmp_path)

    with pytest.raises(SystemExit, match=r"(?s)ran 'compressor', not 'absent'.*not found"):
        compare([absent], turns=1, seed=1, down=False)


@pytest.mark.upstream
def test_pi_is_given_the_same_conversation_as_hermes(upstream_root, pi_script):
    costs = compare_hosts(find_runtime(), turns=4, seed=1)  # too few for upstream to act

    assert costs["Hermes"].uncached > 20_000
    assert costs["Pi"] == pytest.approx(costs["Hermes"], rel=0.05)


def test_the_testbeds_hermes_resolves_loopback_only(bare):
    resolve = (
        "__import__('socket').getaddrinfo({!r}, 80, flags=__import__('socket').AI_NUMERICHOST)"
    )
    with Hermes(bare) as hermes:
        assert hermes.ask("evaluate", expression=resolve.format("127.0.0.1"))
        with pytest.raises(RuntimeError, match="outside the testbed"):
            hermes.ask("evaluate", expression=resolve.format("elsewhere.invalid"))


def test_a_replay_runs_no_recorded_command(tmp_path):
    marker, file = tmp_path / "ran", tmp_path / "session.jsonl"

    def step(call_id, command, output):
        function = {"name": "terminal", "arguments": json.dumps({"command": command})}
        return [
            {"role": "assistant", "tool_calls": [{"id": call_id, "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": output},
        ]

    messages = [{"role": "user", "content": "Look."}, *step("a", f"touch {marker}", "only_here")]
    file.write_text("\n".join(map(json.dumps, [*messages, *step("b", "echo only_here", "ok")])))

    score = replay(read_recording(file), engines.BUILT_IN, 100_000)

    assert (score.needs.needed, score.needs.seen, score.folds) == (1, 1, 0)
    assert not marker.exists()


def test_the_quiz_shows_each_role_only_what_it_may_know(tmp_path):
    messages = []
    for part in range(40):
        function = {"name": "read_file", "arguments": json.dumps({"path": f"{part}.log"})}
        messages += [
            {"role": "user", "content": f"Read part {part}."},
            {"role": "assistant", "tool_calls": [{"id": f"c{part}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{part}", "content": log_lines(300, f"p{part}")},
            {"role": "assistant", "content": "It is fine."},
        ]
    file = tmp_path / "session.jsonl"
    file.write_text("\n".join(map(json.dumps, messages)))

    def model(request):
        role = request.body["user"].partition(".")[0]
        assert "part 39" not in request.text
        assert ("Which animal?" in request.text) == (role.startswith("answer") or role == "grade")
        if role == "questions":
            return Reply('[{"kind": "done", "question": "Which animal?", "answer": "quokka"}]')
        if role == "grade":
            return Reply(
                json.dumps([a == "quokka" for a in re.findall('"answer": "(.*)"', request.text)])
            )
        if role.startswith("answer"):
            return Reply(json.dumps(re.findall("quokka|wombat", request.text)[:1]))
        return Reply("Goal: Feed the quokka" if role == "checkpoint" else "We fed the wombat.")

    with Provider(window=1_000_000) as provider:
        provider.auxiliary = provider.checkpoint = model
        rows = quiz(Endpoint(f"{provider.url}/v1", "scripted"), 100_000, 1, file)

    graded = {row["engine"]: (row["given"], row["is_right"]) for row in rows}
    assert graded == {"embedded": ("quokka", True), "built-in": ("wombat", False)}
