import json
import shutil
from pathlib import Path

import pytest

from magic_hermes_bridge import Pool, find_runtime

from .support import Chat, make_copy


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    return project


@pytest.fixture
def pool():
    with Pool() as pool:
        yield pool


@pytest.fixture
def extension_root(tmp_path, node):
    """Our test extension, laid out as a package. It shows how the host behaves, not upstream."""
    root = make_copy(tmp_path / "extension")
    shutil.copytree(Path(__file__).with_name("extension"), root / "dist", dirs_exist_ok=True)
    return root


@pytest.fixture
def probe(extension_root, project, pool):
    """Makes conversations with the test extension."""
    runtime = find_runtime(extension_root)
    return lambda **options: Chat(runtime, **{"project": project, "pool": pool, **options})


@pytest.fixture
def real(isolated_upstream, project, pool):
    """Makes conversations with a real copy of Magic Context."""
    runtime = find_runtime()
    return lambda **options: Chat(runtime, **{"project": project, "pool": pool, **options})


@pytest.fixture
def configure(isolated_upstream, home):
    def write(**settings):
        config = {"embedding": {"provider": "off"}, **settings}
        (home / ".config/cortexkit/magic-context.jsonc").write_text(json.dumps(config))

    return write
