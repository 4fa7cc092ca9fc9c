"""The benchmark measures the engine that it names."""

import sys

import pytest

from testbed.bench import engines
from testbed.bench.comparison import compare


def test_an_engine_that_hermes_cannot_load_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("context:\n  engine: absent\n")
    absent = engines.other("peer", sys.executable, tmp_path)

    with pytest.raises(SystemExit, match=r"(?s)ran 'compressor', not 'absent'.*not found"):
        compare([absent], turns=1, seed=1, down=False)
