"""The project of each terminal backend. Nothing here connects to anything."""

import json

import pytest

from ..support import run, run_json

SSH = {"backend": "ssh", "ssh_host": "Build.example", "ssh_user": "ann"}


@pytest.fixture(autouse=True)
def configure(home, monkeypatch):
    for name in ("shop", "blog", ".hermes"):
        (home / name).mkdir()
    monkeypatch.chdir(home / "shop")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")

    def write(**terminal):
        text = json.dumps({"terminal": terminal}).replace("HOME", str(home))
        (home / ".hermes/config.yaml").write_text(text)

    return write


def scope():
    return run_json("scope", "status")["scope"].removeprefix("project:")


@pytest.mark.parametrize(
    ("terminal", "expected"),
    [
        ({"backend": "local", "ssh_host": "unused"}, "HOME/shop"),
        (SSH | {"cwd": "/srv/app/"}, "ssh://build.example/srv/app"),
        (SSH | {"cwd": "HOME/shop"}, "ssh://build.exampleHOME/shop"),
        (SSH | {"cwd": "/srv/app", "ssh_port": 2222}, "ssh://build.example:2222/srv/app"),
        (SSH | {"cwd": "~/app"}, "ssh://ann@build.example/~/app"),
        (SSH | {"cwd": "."}, "ssh://ann@build.example/~"),
        ({"backend": "docker"}, "docker://sandbox/~"),
        ({"backend": "docker", "cwd": "/home/ann/shop"}, "docker://sandbox/~"),
        ({"backend": "docker", "docker_mount_cwd_to_workspace": True}, "HOME/shop"),
        (
            {"backend": "docker", "docker_mount_cwd_to_workspace": True, "cwd": "HOME/blog"},
            "HOME/blog",
        ),
        ({"backend": "docker", "cwd": "/w/blog", "docker_volumes": ["HOME:/w:ro"]}, "HOME/blog"),
        ({"backend": "docker", "cwd": "/w", "docker_volumes": ["data:/w"]}, "docker://sandbox/w"),
        *(
            ({"backend": name, "cwd": "/app"}, f"{name}://sandbox/app")
            for name in ("docker", "singularity", "modal", "daytona", "vercel_sandbox")
        ),
    ],
)
def test_the_project_is_where_the_tools_work(configure, home, terminal, expected):
    configure(**terminal)
    assert scope() == expected.replace("HOME", str(home))


def test_the_variables_in_dotenv_count_unless_the_config_overrules_them(configure, home):
    (home / ".hermes/.env").write_text("TERMINAL_ENV=ssh\nTERMINAL_SSH_HOST=build\n")
    configure(cwd="/srv/app")
    assert scope() == "ssh://build/srv/app"
    configure(backend="local")
    assert scope() == str(home / "shop")


def test_a_remote_project_keeps_its_own_memories_until_it_is_merged(configure, home, monkeypatch):
    run("remember", "The shop uses Postgres.")
    configure(**SSH, cwd="/srv/app")
    run("remember", "The app uses Redis.")
    monkeypatch.chdir(home / "blog")
    assert [memory["text"] for memory in run_json("memories")] == ["The app uses Redis."]

    run("scope", "merge", "app", "shop")

    assert scope() == str(home / "shop")
    assert len(run_json("memories")) == 2
