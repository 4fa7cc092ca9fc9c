"""Loading a copy outside any conversation: schemas, opening a store, and `certify`."""

import json
import subprocess
import sys

import pytest

from magic_hermes_bridge import (
    Command,
    Host,
    Session,
    SidecarError,
    ToolSchema,
    Unavailable,
    UnsupportedVersion,
    find_runtime,
    is_certified,
    list_commands,
    npm_prefix,
    open_store,
    read_copy,
    store_path,
    tool_schemas,
    user_config_path,
)

from .support import MODEL, make_copy


def certify(*arguments):
    argv = [sys.executable, "-m", "magic_hermes_bridge", "certify", *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True)


def test_schemas_are_cached_by_code_and_settings(extension_root, project):
    runtime = find_runtime(extension_root)
    schemas = (ToolSchema("ctx_probe", "Does what it is told.", {"type": "object"}),)
    assert tool_schemas(runtime) == schemas
    assert not store_path().exists()
    nodeless = runtime._replace(node=runtime.node._replace(path=project / "missing"))
    assert tool_schemas(nodeless, project) == schemas
    assert list_commands(nodeless) == (Command("ctx-dream", "Runs a child that has tools."),)
    user_config_path().parent.mkdir(parents=True)
    user_config_path().write_text("{}")
    with pytest.raises(SidecarError, match="did not start"):
        tool_schemas(nodeless)
    script = extension_root / "dist" / "index.js"
    script.write_text(script.read_text().replace("ctx_probe", "ctx_other"))
    user_config_path().unlink()
    assert tool_schemas(find_runtime(extension_root))[0].name == "ctx_other"


def test_the_handshake_says_which_edit_did_not_match(extension_root):
    assert open_store(find_runtime(extension_root)).edits_matched
    script = extension_root / "dist" / "index.js"
    script.write_text(script.read_text().replace("setHarness2", "nameHarness"))
    handshake = open_store(find_runtime(extension_root))
    assert (handshake.harness_edit, handshake.historian_edit) == (False, True)


def test_a_copy_that_lacks_a_privacy_guard_serves_only_the_owner(extension_root, project, pool):
    script = extension_root / "dist" / "index.js"
    script.write_text(script.read_text().replace("getActiveUserMemories", "readProfile"))
    runtime, probe = find_runtime(extension_root), {"act": "describe"}
    Session(runtime, "owner", project, MODEL, Host(), pool=pool).call_tool((), "ctx_probe", probe)
    guest = Session(runtime, "guest", project, MODEL, Host(), user_profile=False, pool=pool)
    with pytest.raises(UnsupportedVersion, match="lacks getActiveUserMemories"):
        guest.call_tool((), "ctx_probe", probe)


def test_another_store_is_opened_only_if_upstream_can_be_pointed_at_it(extension_root, tmp_path):
    runtime = find_runtime(extension_root)
    store = tmp_path / "data" / "cortexkit" / "magic-context" / "context.db"
    assert open_store(runtime, store=store).store_path == store
    assert store.exists()
    with pytest.raises(Unavailable, match="cannot be pointed at"):
        open_store(runtime, store=tmp_path / "context.db")
    assert not store_path().exists()


def test_typebox_is_found_in_our_prefix_when_the_copy_leaves_it_to_pi(extension_root):
    typebox = npm_prefix() / "node_modules" / "typebox"
    typebox.mkdir(parents=True)
    (typebox / "index.js").write_text("")
    script = extension_root / "dist" / "index.js"
    script.write_text('import "typebox";\n' + script.read_text())
    assert open_store(find_runtime(extension_root)).tools


def test_certify_rejects_what_is_not_magic_context(extension_root):
    done = certify("--package-root", extension_root)
    assert done.returncode == 1
    assert done.stdout.startswith("FAIL load: It does not register ctx-flush,")
    assert done.stdout.endswith("is not certified.\n")
    assert not is_certified(read_copy(extension_root))
    assert not store_path().exists()


def test_certify_reports_in_json(node, tmp_path):
    root = make_copy(tmp_path / "copy", "0.49.0", code="throw new Error('boom')")
    report = json.loads(certify("--json", "--package-root", root).stdout)
    problem = "Magic Context does not load: boom."
    assert (report["passed"], report["version"]) == (False, "0.49.0")
    assert report["checks"] == [{"name": "load", "passed": False, "problem": problem}]


def test_certify_without_a_copy_exits_2(tmp_path):
    done = certify("--package-root", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "it has no package.json" in done.stderr
    assert json.loads(certify("--json", "--package-root", tmp_path).stdout)["passed"] is False
