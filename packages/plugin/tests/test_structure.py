"""The rules of the layout that import-linter cannot state."""

import ast
import re
from collections import Counter
from pathlib import Path

import magic_hermes
import magic_hermes_governor

PLUGIN = Path(magic_hermes.__file__).parent
GOVERNOR = Path(magic_hermes_governor.__file__).parent
HERMES = re.compile(r"(agent|cli|cron|gateway|hermes_\w+|plugins|run_agent|tools|toolsets)\b")


def nodes(package):
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield path.relative_to(package).as_posix(), node


def imports(package):
    for path, node in nodes(package):
        if isinstance(node, ast.Import):
            yield from ((path, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield path, node.module


def test_only_the_hermes_adapter_imports_hermes():
    importers = {path for path, module in imports(PLUGIN) if HERMES.match(module)}
    assert "hermes/engine.py" in importers
    others = {path for path in importers if not path.startswith("hermes/")}
    assert others <= {"provider.py", "profile/host_memories.py", "install/hermes_probe.py"}


def test_the_plugin_enters_a_governor_folder_by_its_init():
    used = {module for _, module in imports(PLUGIN) if module.startswith("magic_hermes_governor")}
    assert "magic_hermes_governor.journal" in used
    assert {module for module in used if module.count(".") > 1} == set()


def test_no_folder_has_more_than_thirty_files():
    sizes = Counter(path.parent for package in (PLUGIN, GOVERNOR) for path in package.rglob("*.py"))
    assert [folder.name for folder, size in sizes.items() if size > 30] == []


def test_no_two_public_classes_share_a_name():
    found = [node for package in (PLUGIN, GOVERNOR) for _, node in nodes(package)]
    names = Counter(node.name for node in found if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
