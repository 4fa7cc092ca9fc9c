import pytest

from testbed.home import Home
from testbed.provider import Provider


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def bare(tmp_path, provider):
    """A Hermes home without the plugin."""
    return Home(tmp_path, provider)


@pytest.fixture
def embedded(bare):
    bare.install("--backend", "embedded")
    yield bare
    assert bare.failures() == []


@pytest.fixture
def magic(bare, upstream_root, node):
    """A home on the real Magic Context. The test is skipped without a copy."""
    bare.use_magic_context(upstream_root, node)
    yield bare
    assert bare.failures() == []


@pytest.fixture(params=["embedded", pytest.param("magic", marks=pytest.mark.upstream)])
def either(request):
    """A home on each backend in turn."""
    return request.getfixturevalue(request.param)
