import os
import stat
import subprocess

import pytest

from magic_hermes_governor.viewer import binding_path, resolve_viewer
from testbed.chat import Chat

from ..support import Ran, files_under, run, run_json, slash


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True).stdout


def checkout(folder):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", f"Start {folder.name}")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    monkeypatch.chdir(checkout(tmp_path / "project"))
    return tmp_path / "project"


def key(home, folder, **given):
    return resolve_viewer(home / ".hermes", folder, **given).scope.key


def test_a_setting_outranks_a_binding_which_outranks_the_project(home, project):
    assert key(home, project) == f"project:{project}"
    assert key(home, project, reader="telegram:1") == "user:telegram:1"
    run("scope", "bind", "acme")
    assert key(home, project, reader="telegram:1") == "named:acme"
    assert key(home, project, explicit="mine") == "named:mine"


def test_outside_a_project_it_is_the_profile_or_the_gateway_user(home, tmp_path):
    for folder in (home, home / ".hermes", tmp_path.parents[-1]):
        assert key(home, folder) == "profile"
    assert key(home, tmp_path) == f"project:{tmp_path}"
    assert key(home, tmp_path, reader="telegram:1") == "user:telegram:1"


def test_dotfiles_in_git_do_not_make_home_a_project(home, monkeypatch):
    checkout(home)
    monkeypatch.chdir(home)
    assert key(home, home) == "profile"
    assert key(home, home / "notes", reader="slack:7") == "user:slack:7"
    assert run("scope", "bind", "acme").code == 1


def test_subfolders_worktrees_and_links_share_a_scope_and_a_binding(home, project, tmp_path):
    git(project, "worktree", "add", "-q", str(tmp_path / "tree"))
    (tmp_path / "link").symlink_to(project)
    (project / "src").mkdir()
    places = (project / "src", tmp_path / "tree", tmp_path / "link")
    assert {key(home, place) for place in places} == {f"project:{project}"}
    run("scope", "bind", "acme")
    assert {key(home, place) for place in places} == {"named:acme"}


def test_git_init_keeps_a_folders_scope(home, tmp_path):
    before = key(home, tmp_path)
    assert key(home, checkout(tmp_path)) == before


def test_a_folder_name_need_not_be_utf8(project, monkeypatch):
    odd = project.parent / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    monkeypatch.chdir(odd)
    assert run("remember", "Tabs, not spaces.").code == 0
    assert [memory["text"] for memory in run_json("memories")] == ["Tabs, not spaces."]


def test_a_binding_is_private_and_stays_behind_in_a_clone(home, project, tmp_path):
    bound = run("scope", "bind", " Équipe 7 ")
    assert bound == Ran(0, "Scope: named:Équipe 7 (this checkout is bound to it)\n", "")
    assert stat.S_IMODE(binding_path(project).stat().st_mode) == 0o600
    assert git(project, "status", "--porcelain", "--ignored") == b""
    git(tmp_path, "clone", "-q", str(project), "clone")
    assert key(home, tmp_path / "clone") == f"project:{tmp_path / 'clone'}"


def test_clear_returns_to_the_project_and_can_be_repeated(project):
    run("scope", "bind", "acme")
    own = {"scope": f"project:{project}", "origin": "project", "binding": None}
    assert run_json("scope", "clear") == run_json("scope", "clear") == own


def test_status_tells_of_a_binding_that_is_overridden_and_writes_nothing(
    project, home, monkeypatch
):
    run("scope", "bind", "acme")
    monkeypatch.setenv("MAGIC_HERMES_SCOPE", "mine")
    before = files_under(project), files_under(home)
    assert run("scope", "status").out == (
        "Scope: named:mine (set by magic_hermes.scope or MAGIC_HERMES_SCOPE)\n"
        "This checkout is bound to acme, which the setting overrides.\n"
    )
    assert (files_under(project), files_under(home)) == before


@pytest.mark.parametrize("name", ["", "  ", "a\nb"])
def test_a_name_must_be_printable(project, name):
    assert "cannot name a scope" in run("scope", "bind", name).err
    assert not binding_path(project).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_binding_is_read_however_an_editor_saved_it(home, project, encoding):
    binding_path(project).write_bytes('{"version": 1,\r\n"scope": "é"}\r\n'.encode(encoding))
    assert key(home, project) == "named:é"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("acme", "is not a scope binding"),
        ("[]", "is not a scope binding"),
        ('{"version": 1, "scope": " "}', "names no scope"),
        ('{"version": 2, "scope": "acme"}', "has format 2"),
    ],
)
def test_a_broken_binding_is_reported_to_shell_and_conversation(project, content, said):
    binding_path(project).write_text(content)
    assert said in run("scope", "status").err
    chat = Chat()
    chat.say("Hello.")
    assert said in chat.told[0]
    assert run("scope", "bind", "acme").err == ""


def test_a_switch_takes_the_old_scope_out_of_a_running_conversation(project):
    run("remember", "The staging host is called walrus.")
    Chat("earlier").say("The invoices are archived in the glacier bucket.")
    chat = Chat()
    before = chat.say("Where are the invoices archived?")
    assert "walrus" in before.system and "glacier" in before.prompt

    run("scope", "bind", "acme")
    run("remember", "Acme deploys on Fridays.")
    after = chat.say("And now?")

    assert "Fridays" in after.system
    assert "walrus" not in after.text and "glacier" not in after.text
    assert chat.fold_causes == ["scope"]
    assert chat.say("Go on.").extends(after)


def test_what_was_said_before_a_switch_stays_with_the_old_scope(project):
    chat = Chat()
    chat.say("The old password hint is marmalade.")
    run("scope", "bind", "acme")
    chat.say("The new mascot is a pangolin.")

    def found():
        return [hit["ordinal"] for hit in run_json("search", "marmalade pangolin")]

    assert 3 in found() and 1 not in found()
    run("scope", "clear")
    assert 1 in found() and 3 not in found()


def test_ctx_project_in_the_terminal_names_the_projects_and_their_folders(tmp_path, monkeypatch):
    for name in ("blog", "store"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        run_json("remember", f"This is the {name}.")
    chat = Chat()
    assert f"Scope: project:{tmp_path / 'store'}" in slash(chat, "/ctx-project")
    assert f"- {tmp_path / 'blog'}" in slash(chat, "/ctx-project")
    assert f"start Hermes in {tmp_path / 'blog'}." in slash(chat, "/ctx-project blog")
