"""The benchmark measures the engine that it names."""

import json
import sys

import pytest

from magic_hermes_bridge import find_runtime
from testbed.bench import engines
from testbed.bench.comparison import compare
from testbed.bench.control import compare_hosts
from testbed.bench.replay import read_recording, replay
from testbed.hermes import Hermes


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

    score = replay(read_recording(file), engines.BUILT_IN, 100_000).score

    assert (score.steps, score.steps_in_view, score.folds) == (1, 1, 0)
    assert not marker.exists()
