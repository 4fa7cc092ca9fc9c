import pytest

from testbed import summariser
from testbed.home import Home
from testbed.provider import Provider


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def bare(tmp_path, provider):
    """A Hermes home without the plugin."""
    home = Home(tmp_path, provider)
    home.configure({"magic_hermes": {"checkpoints": False}})  # each end would start a process
    return home


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """What `magic-hermes install` makes of a home. Copying that is quicker than running it."""
    with Provider() as provider:
        home = Home(tmp_path_factory.mktemp("installed"), provider)
        home.install("--backend", "embedded")
    return home.hermes


@pytest.fixture
def embedded(bare, installed):
    bare.adopt(installed)
    yield bare
    assert bare.failures() == []


@pytest.fixture
def magic(upstream_root, node, bare, installed):
    """A home on the real Magic Context. The test is skipped without a copy."""
    bare.adopt(installed)
    bare.use_magic_context(upstream_root, node)
    bare.provider.auxiliary = summariser.summarise
    yield bare
    assert bare.failures() == []


@pytest.fixture(params=["embedded", pytest.param("magic", marks=pytest.mark.upstream)])
def either(request):
    """A home on each backend in turn."""
    return request.getfixturevalue(request.param)
