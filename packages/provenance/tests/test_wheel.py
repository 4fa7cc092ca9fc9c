import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Interpreters are installed under the real home, which each test replaces.
REAL_ENVIRONMENT = dict(os.environ)
UV = [sys.executable, "-m", "uv", "--offline", "--no-config"]


def output(*command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""


def python_310_candidates():
    yield shutil.which("python3.10")
    pyenv = Path(REAL_ENVIRONMENT.get("PYENV_ROOT") or Path(REAL_ENVIRONMENT["HOME"], ".pyenv"))
    yield from pyenv.glob("versions/3.10*/bin/python")
    yield output(*UV, "python", "find", "--no-python-downloads", "3.10", env=REAL_ENVIRONMENT)


@pytest.fixture
def python_310():
    probe = "import sys; sys.version_info[:2] == (3, 10) and print(sys.executable)"
    for candidate in filter(None, python_310_candidates()):
        if executable := output(candidate, "-c", probe, env=REAL_ENVIRONMENT):
            return executable
    pytest.skip("no Python 3.10 on PATH, in pyenv or known to uv")


def test_the_wheel_alone_works_in_an_empty_python_310_venv(repo, python_310, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    scripts = tmp_path / "venv" / "bin"
    subprocess.run([python_310, "-m", "venv", "--without-pip", scripts.parent], check=True)
    install = ["pip", "install", "--no-index", "--no-cache", "--python", scripts / "python", wheel]
    subprocess.run([*UV, *install], check=True)
    repo.suffer_incident()

    command = [scripts / "magic-hermes-provenance", "--path", repo.path]
    codes = [subprocess.run([*command, *args]).returncode for args in ([], ["--repair"], [])]

    assert codes == [1, 0, 0]
    installed = scripts.parent.glob("lib/python3.10/site-packages/*.dist-info")
    assert [path.name.split("-")[0] for path in installed] == ["magic_hermes_provenance"]
