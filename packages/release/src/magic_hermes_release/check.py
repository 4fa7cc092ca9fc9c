"""Do all the statements of our version, and of Magic Context's, agree?"""

from pathlib import Path
from statistics import mode

from .errors import ReleaseError, listing
from .pin import pin_problems
from .workspace import PLUGIN_MANIFEST, Workspace


def require_agreement(root: Path) -> None:
    if problems := [*_version_problems(Workspace(root)), *pin_problems(root)]:
        raise ReleaseError(listing("versions disagree", problems))


def _version_problems(workspace: Workspace) -> list[str]:
    # The commonest version is the standard, so that the report names the odd one out.
    version = mode(package.version for package in workspace.packages.values())
    problems = []
    for package in workspace.packages.values():
        if package.version != version:
            problems.append(f"{package.pyproject} is at {package.version}, not {version}")
        problems.extend(
            f"{package.pyproject} requires {requirement}, not {requirement.name}=={version}"
            for requirement in workspace.sibling_requirements(package)
            if str(requirement.specifier) != f"=={version}"
        )
    if (stated := workspace.manifest_version()) != str(version):
        problems.append(f"{PLUGIN_MANIFEST} is at {stated}, not {version}")
    return problems
