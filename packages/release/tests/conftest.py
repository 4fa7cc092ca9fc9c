import os

import pytest

from .support import World


@pytest.fixture
def world(tmp_path, monkeypatch, capfd):
    world = World(tmp_path, capfd)
    monkeypatch.setenv("STANDIN_STATE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.chdir(world.root)
    return world
