"""The repository's packages, and every place that states their version."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from tomlkit.exceptions import TOMLKitError

from .errors import ReleaseError
from .files import read_text, rewrite
from .versions import parse_version

PLUGIN = "magic-hermes"
PLUGIN_MANIFEST = "packages/plugin.yaml"
_PYPROJECTS = "packages/*/pyproject.toml"
_MANIFEST_VERSION = re.compile(r"""^(version[ \t]*:[ \t]*["']?)([^\s"'#]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Package:
    name: str
    pyproject: str
    version: Version
    requirements: tuple[Requirement, ...]
    dependencies: tuple[Requirement, ...]
    """The requirements that belong to no extra."""


def find_root(start: Path) -> Path:
    for folder in (start.resolve(), *start.resolve().parents):
        if any(folder.glob(_PYPROJECTS)):
            return folder
    raise ReleaseError(f"{start} is not inside a checkout of magic-hermes: no {_PYPROJECTS}")


class Workspace:
    """The packages as they stood when this object was made."""

    def __init__(self, root: Path) -> None:
        self.root = root
        found = (_read_package(root, path) for path in sorted(root.glob(_PYPROJECTS)))
        self.packages = {package.name: package for package in found}

    @property
    def version(self) -> Version:
        """Return the highest version, since an interrupted release may have set only some."""
        return max(package.version for package in self.packages.values())

    @property
    def version_files(self) -> list[str]:
        return [*(package.pyproject for package in self.packages.values()), PLUGIN_MANIFEST]

    def sibling_requirements(self, package: Package) -> list[Requirement]:
        return [each for each in package.requirements if _is_sibling(each, self.packages)]

    def needed_by(self, wheel: str) -> list[str]:
        """Name our wheels that a user of `wheel` installs: it, and the siblings it needs."""
        if wheel not in self.packages:
            raise ReleaseError(f"no {_PYPROJECTS} is named {wheel}")
        names = [wheel]
        for name in names:
            siblings = self.sibling_requirements(self.packages[name])
            names.extend({canonicalize_name(each.name) for each in siblings} - set(names))
        return sorted(names)

    def libraries_needed_by(self, wheel: str) -> list[Requirement]:
        """List the third-party requirements of `wheel` and its siblings, without extras."""
        return [
            each
            for name in self.needed_by(wheel)
            for each in self.packages[name].dependencies
            if not _is_sibling(each, self.packages) and (not each.marker or each.marker.evaluate())
        ]

    def manifest_version(self) -> str:
        found = _MANIFEST_VERSION.search(read_text(self.root / PLUGIN_MANIFEST))
        if not found:
            raise ReleaseError(f"{PLUGIN_MANIFEST} has no `version:` line")
        return found[2]

    def set_version(self, version: Version) -> None:
        for name in self.version_files:
            path = self.root / name
            rewrite(path, self.with_version(name, read_text(path), version))

    def with_version(self, name: str, text: str, version: Version) -> str:
        """Return the text of one of `version_files` as it reads at `version`."""
        if name == PLUGIN_MANIFEST:
            return _MANIFEST_VERSION.sub(rf"\g<1>{version}", text, count=1)
        document = _parse_pyproject(text, name)
        document["project"]["version"] = str(version)
        for lines, index, requirement in _requirements(document["project"], name):
            if _is_sibling(requirement, self.packages):
                requirement.url, requirement.specifier = None, SpecifierSet(f"=={version}")
                lines[index] = str(requirement)
        return tomlkit.dumps(document)


def _read_package(root: Path, path: Path) -> Package:
    name = path.relative_to(root).as_posix()
    project = _parse_pyproject(read_text(path), name)["project"]
    return Package(
        name=canonicalize_name(project["name"]),
        pyproject=name,
        version=parse_version(project.get("version"), f"project.version in {name}"),
        requirements=tuple(requirement for _, _, requirement in _requirements(project, name)),
        dependencies=tuple(Requirement(str(line)) for line in project.get("dependencies", [])),
    )


def _parse_pyproject(text: str, name: str) -> Any:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise ReleaseError(f"{name} is not valid TOML: {error}") from None
    if "name" not in document.get("project", {}):
        raise ReleaseError(f"{name} has no project.name")
    return document


def _requirements(project: Any, name: str) -> Iterator[tuple[list[str], int, Requirement]]:
    """Yield each requirement, extras' included, with the array and index that hold it."""
    extras = project.get("optional-dependencies", {}).values()
    for lines in (project.get("dependencies", []), *extras):
        for index, line in enumerate(list(lines)):
            try:
                yield lines, index, Requirement(str(line))
            except InvalidRequirement:
                raise ReleaseError(f"{name} has an invalid requirement: {line!r}") from None


def _is_sibling(requirement: Requirement, siblings: Collection[str]) -> bool:
    return canonicalize_name(requirement.name) in siblings
