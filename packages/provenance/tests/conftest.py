import pytest

from .support import Repository


@pytest.fixture
def repo(tmp_path):
    """A healthy checkout of the pinned repository."""
    return Repository.create(tmp_path / "check out")
