"""Finding upstream and Node, with no sidecar."""

import json
import os
import stat
import subprocess
import sys

import pytest

import magic_hermes_bridge as bridge
from magic_hermes_bridge import InstallRecord, NodeMissing, Unavailable, _node

from .support import make_copy

PACKAGE = "node_modules/@cortexkit/pi-magic-context"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def fake_node(folder, version):
    return script(folder / "node", f"echo v{version}")


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / name / "bin") for name in "ab"))
    in_home = [manager for manager in _node._POSIX_MANAGERS if manager[1].startswith("~")]
    monkeypatch.setattr(_node, "_POSIX_MANAGERS", in_home)
    for variable in ("PI_CODING_AGENT_DIR", *(manager[0] for manager in in_home)):
        monkeypatch.delenv(variable, raising=False)


def test_copies_are_listed_in_order_of_precedence(home, tmp_path, monkeypatch):
    places = [
        ("environment", tmp_path / "named"),
        ("install", tmp_path / "bound"),
        ("magic-hermes", bridge.npm_prefix() / PACKAGE),
        ("pi", home / ".pi/agent/npm" / PACKAGE),
        ("pi", home / ".pi/work/npm" / PACKAGE),
        ("omp", home / ".omo/npm" / PACKAGE),
        ("npm", tmp_path / "a/lib" / PACKAGE),
        ("opencode", home / ".cache/opencode" / PACKAGE),
    ]
    for _, root in places:
        make_copy(root)
    (home / ".pi/half/npm" / PACKAGE).mkdir(parents=True)
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(tmp_path / "named"))
    bridge.write_install_record(InstallRecord(tmp_path / "bound"))
    assert [(copy.source, copy.root) for copy in bridge.find_copies()] == places
    copy = bridge.find_copy()
    assert (copy.source, copy.version, copy.series, copy.lane) == (
        "environment",
        "0.38.1",
        "0.38",
        79,
    )


def test_a_named_copy_is_never_passed_over_but_a_vanished_bound_one_is(tmp_path, monkeypatch):
    ours = make_copy(bridge.npm_prefix() / PACKAGE)
    bridge.write_install_record(InstallRecord(tmp_path / "gone"))
    assert bridge.find_copy().root == ours
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(tmp_path))
    with pytest.raises(bridge.UpstreamMissing, match="unset MAGIC_CONTEXT_PACKAGE_ROOT"):
        bridge.find_copy()


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        ('{"name": "left-pad"}', "its package is 'left-pad'"),
        ('{"name": "@cortexkit/pi-magic-context", "version": "new"}', "its version is 'new'"),
        ("[]", "not a JSON object"),
        ("{", "line 1"),
    ],
)
def test_a_folder_that_is_no_copy_is_explained(tmp_path, package, cause):
    (make_copy(tmp_path) / "package.json").write_text(package)
    with pytest.raises(bridge.UpstreamMissing, match=cause):
        bridge.read_copy(tmp_path)


def test_the_verdict_names_each_obstacle_in_turn_and_writes_nothing(home, tmp_path):
    with pytest.raises(bridge.UpstreamMissing, match="is not installed"):
        bridge.find_runtime()
    with pytest.raises(bridge.UnsupportedVersion, match="magic-hermes certify"):
        bridge.find_runtime(make_copy(tmp_path / "later", "0.999.0"))
    root = make_copy(tmp_path / "tested", bridge.manifest().tested_version)
    fake_node(tmp_path / "a/bin", "22.1.0")
    with pytest.raises(NodeMissing, match=r"found only 22\.1\.0 at"):
        bridge.find_runtime(root)
    newer = fake_node(tmp_path / "b/bin", "24.2.0")
    assert bridge.find_runtime(root).node == (newer, "24.2.0")
    assert list(home.iterdir()) == []


def test_node_is_found_without_a_path(home, tmp_path):
    for version in ("24.9.0", "24.10.0", "9.0.0"):
        fake_node(home / f".nvm/versions/node/v{version}/bin", version)
    assert bridge.find_node().version == "24.10.0"
    fake_node(bridge.node_prefix() / "bin", "24.3.0")
    assert bridge.find_node().version == "24.3.0"
    bridge.write_install_record(InstallRecord(node=fake_node(tmp_path / "recorded", "25.0.0")))
    assert bridge.find_node().version == "25.0.0"


def test_a_project_cannot_supply_node(tmp_path, monkeypatch):
    fake_node(tmp_path, "24.0.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ":.")
    with pytest.raises(NodeMissing, match="found none"):
        bridge.find_node()


@pytest.mark.parametrize(
    ("body", "problem"), [("echo v22.1.0", "is Node 22"), ("exit 1", "not run")]
)
def test_a_named_node_is_the_only_candidate(tmp_path, monkeypatch, body, problem):
    fake_node(tmp_path / "a/bin", "24.0.0")
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(script(tmp_path / "named", body)))
    with pytest.raises(NodeMissing, match=problem):
        bridge.find_node()


def test_a_node_that_hangs_is_named_unless_another_serves(tmp_path, monkeypatch):
    monkeypatch.setattr(_node, "_VERSION_SECONDS", 2)
    script(tmp_path / "a/bin/node", "exec /bin/sleep 60")
    with pytest.raises(NodeMissing, match="a/bin/node --version` did not answer"):
        bridge.find_node()
    other = fake_node(tmp_path / "b/bin", "24.0.0")
    assert bridge.find_node().path == other


def test_node_is_fetched_from_conda_forge_once(tmp_path):
    with pytest.raises(NodeMissing, match="needs micromamba"):
        bridge.fetch_node()
    script(tmp_path / "a/bin/mamba", "echo no route >&2; exit 1")
    with pytest.raises(NodeMissing, match="mamba could not fetch Node: no route"):
        bridge.fetch_node()
    fake_node(tmp_path / "package/bin", "24.5.0")
    log = tmp_path / "log"
    script(tmp_path / "a/bin/mamba", f'echo "$@" >>{log}; /bin/cp -R {tmp_path}/package "$5"')
    assert bridge.fetch_node() == bridge.fetch_node() == bridge.find_node()
    (call,) = log.read_text().splitlines()
    assert call.endswith("--override-channels --channel conda-forge nodejs=24")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_install_record_keeps_fields_that_it_does_not_know(tmp_path, encoding):
    record = InstallRecord(tmp_path / "café", None, {"replaced": {"engine": None}})
    bridge.write_install_record(record)
    path = bridge.install_record_path()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    resaved = json.dumps(json.loads(path.read_text()), ensure_ascii=False, indent=1)
    path.write_text(resaved, encoding=encoding, newline="\r\n")
    assert bridge.read_install_record() == record


@pytest.mark.parametrize("content", ['{"format": 2}', '{"node": 5}', "{"])
def test_a_record_that_cannot_be_understood_is_refused(content):
    bridge.write_install_record(InstallRecord())
    bridge.install_record_path().write_text(content)
    with pytest.raises(Unavailable, match=r"install\.json cannot be read"):
        bridge.find_runtime()


def test_the_storage_variable_counts_only_for_a_copy_that_reads_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("MAGIC_CONTEXT_STORAGE_DIR", str(tmp_path / "chosen"))
    old = bridge.read_copy(make_copy(tmp_path / "old"))
    new = bridge.read_copy(make_copy(tmp_path / "new", code="env.MAGIC_CONTEXT_STORAGE_DIR"))
    assert bridge.store_path(old) == tmp_path / "cortexkit/magic-context/context.db"
    assert bridge.store_path(new) == bridge.store_path() == tmp_path / "chosen/context.db"


def test_importing_loads_nothing_and_every_public_name_exists():
    code = "import sys, magic_hermes_bridge; print([m for m in sys.modules if 'bridge.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
    assert all(getattr(bridge, name) for name in bridge.__all__)
    assert not hasattr(bridge, "Sidecar")
