"""The benchmark measures the engine that it names."""

import sys

import pytest

from magic_hermes_bridge import find_runtime
from testbed.bench import engines
from testbed.bench.comparison import compare
from testbed.bench.control import compare_hosts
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
