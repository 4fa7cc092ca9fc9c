"""On a host that has only this wheel, every fix can be carried out."""

import pytest

from .support import make_package

LOCAL = "node_modules/@cortexkit/pi-magic-context"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_named_copy_comes_first_and_node_modules_last(cli, store, package, tmp_path, monkeypatch):
    def version(*flags):
        return cli("db", "status", "--json", *flags).json["package_version"]

    make_package(tmp_path / LOCAL, "0.38.7")
    assert version() == "0.38.1"
    assert version("--package-root", make_package(tmp_path / "named", "0.38.5")) == "0.38.5"
    monkeypatch.delenv("MAGIC_CONTEXT_PACKAGE_ROOT")
    assert version() == "0.38.7"


def test_a_named_copy_that_is_not_there_is_an_error(cli, store):
    result = cli("db", "status", "--package-root", "typo")
    assert result.code == 1 and "typo is not a copy" in result.err


def test_without_a_copy_or_node_the_fix_needs_no_plugin(cli, store, tmp_path, monkeypatch):
    assert "Run `npm install --prefix . @cortexkit/pi-magic-context@" in cli("db", "migrate").err
    make_package(tmp_path / LOCAL)
    monkeypatch.setenv("MAGIC_HERMES_NODE", "no-such-node")
    error = cli("db", "migrate").err
    assert "MAGIC_HERMES_NODE" in error and "`magic-hermes " not in error


def test_a_copy_that_needs_certifying_is_led_to_certify(cli, store, tmp_path, node):
    root = make_package(tmp_path / LOCAL, "9.0.0")
    command = f"`magic-hermes-store certify --package-root {root}`"
    assert f"run {command}, then `db migrate`" in cli("db", "status").out
    assert command in cli("db", "migrate").err
    assert cli("certify", "--json").json["package_root"] == str(root)
