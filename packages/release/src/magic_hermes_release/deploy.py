"""Install fresh wheels into Hermes' virtual environment, and prove that they took."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from .errors import ReleaseError, listing
from .gate import Artifacts
from .programs import WITHOUT_TOKENS, Outcome, attempt, output_of, transcript
from .workspace import PLUGIN, Workspace

VENV_VARIABLE = "MAGIC_HERMES_DEPLOY_VENV"
SMOKE_VARIABLE = "MAGIC_HERMES_DEPLOY_SMOKE"
if sys.platform == "win32":
    _HERMES, _SCRIPTS, _EXE = "~/AppData/Local/hermes", "Scripts", ".exe"
else:
    _HERMES, _SCRIPTS, _EXE = "~/.hermes", "bin", ""
_DEFAULT_VENV = f"{_HERMES}/hermes-agent/venv"
# Where Hermes' installer and uv's own put uv, neither of which need be on PATH.
_UV_HOMES = (f"{_HERMES}/bin", "~/.local/bin")
_CLEAN_SUMMARY = re.compile(r"^Summary: .* FAIL 0\s*$", re.MULTILINE)
_LIST_VERSIONS = """\
import json, sys
from importlib.metadata import distributions
print(json.dumps({name: [d.version for d in distributions(name=name)] for name in sys.argv[1:]}))
"""


@dataclass(frozen=True)
class Deployment:
    venv: Path
    installer: tuple[str | Path, ...]
    smoke: bool

    def require_libraries(self, workspace: Workspace) -> None:
        """Refuse if Hermes' environment lacks a library, since deploying installs none."""
        needs = workspace.libraries_needed_by(PLUGIN)
        found = self._versions([need.name for need in needs])
        unmet = [str(need) for need in needs if not any(need.specifier.filter(found[need.name]))]
        if unmet:
            fix = shlex.join([*map(str, self.installer), *unmet])
            raise ReleaseError(f"{self.venv} lacks {', '.join(unmet)}: run `{fix}`")

    def install(self, artifacts: Artifacts) -> None:
        wheels = map(artifacts.wheel, artifacts.workspace.needed_by(PLUGIN))
        flags = ("--force-reinstall", "--no-deps", "--no-index")
        output_of(_run(self.venv, *self.installer, *flags, *wheels))

    def verify(self, artifacts: Artifacts) -> None:
        problems = self._version_problems(artifacts)
        imported = _python(self.venv, "-c", "import magic_hermes")
        if imported.returncode:
            problems.append(f"the plugin does not import:\n{transcript(imported)}")
        if not self._command.is_file():
            problems.append(f"{self._command} is missing")
        if problems:
            raise ReleaseError(listing(f"the deployment to {self.venv} is broken", problems))

    def run_doctor(self) -> None:
        outcome = _run(self.venv, self._command, "doctor")
        if outcome.returncode or not _CLEAN_SUMMARY.search(outcome.stdout):
            raise ReleaseError(f"`{self._command} doctor` is not clean\n{transcript(outcome)}")

    @property
    def _command(self) -> Path:
        return _program(self.venv, "magic-hermes")

    def _version_problems(self, artifacts: Artifacts) -> list[str]:
        return [
            f"{name} is {' and '.join(versions) or 'missing'}, not {artifacts.version}"
            for name, versions in self._versions(artifacts.workspace.needed_by(PLUGIN)).items()
            if set(versions) != {str(artifacts.version)}
        ]

    def _versions(self, names: list[str]) -> dict[str, list[str]]:
        listed = output_of(_python(self.venv, "-c", _LIST_VERSIONS, *names))
        return dict(json.loads(listed.splitlines()[-1]))


def find_deployment(smoke: bool) -> Deployment:
    """Locate the venv and an installer for it. Called first, so that a lack of either is cheap."""
    venv = Path(os.environ.get(VENV_VARIABLE) or _DEFAULT_VENV).expanduser().absolute()
    python = _program(venv, "python")
    if not (python.exists() and (venv / "pyvenv.cfg").is_file()):
        raise ReleaseError(f"{venv} is not a virtual environment: set {VENV_VARIABLE} to Hermes'")
    if _python(venv, "-m", "pip", "--version").returncode == 0:
        return Deployment(venv, (python, "-I", "-m", "pip", "install"), smoke)
    folders = [*os.get_exec_path(), *(str(Path(home).expanduser()) for home in _UV_HOMES)]
    if uv := shutil.which("uv", path=os.pathsep.join(folders)):
        return Deployment(venv, (Path(uv).absolute(), "pip", "install", "--python", python), smoke)
    raise ReleaseError(f"{venv} has no pip, and uv is not on PATH: install either")


def _program(venv: Path, name: str) -> Path:
    return venv / _SCRIPTS / f"{name}{_EXE}"


def _python(venv: Path, *arguments: str) -> Outcome:
    return _run(venv, _program(venv, "python"), "-I", "-B", *arguments)


def _run(venv: Path, *command: str | Path) -> Outcome:
    # Away from the checkout and our own PYTHONPATH, only what is installed can be found.
    env = {**WITHOUT_TOKENS, "PYTHONPATH": None, "PYTHONHOME": None}
    return attempt(*command, cwd=venv, env=env)
