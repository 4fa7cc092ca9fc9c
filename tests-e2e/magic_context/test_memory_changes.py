"""The Dreamer's changes are listed and can be undone, and memories follow a folder that moves."""

import json

import pytest

from testbed.hermes import Hermes

from ..support import ask_tool, calling
from .dreaming import Children, dream, remember

pytestmark = pytest.mark.upstream


def memories(home, *options):
    done = home.magic_hermes("memories", *options, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_dreamers_changes_have_its_name_and_can_be_undone(magic):
    magic.configure_upstream({"dreamer": {}})
    Children(magic.provider).will(
        "curate",
        calling("ctx_memory", action="update", ids=[1], content="The host is cedar."),
        calling("ctx_memory", action="archive", ids=[2]),
        "Done.",
    )
    with Hermes(magic, "cli") as hermes:
        remember(hermes, "The host is birch.", "Use tabs.")
        dream(hermes, "curate")
        changes = [(c["id"], c["action"], c["author"]) for c in memories(magic, "--changes")]
        assert changes == [
            (1, "saved", "assistant"),
            (2, "saved", "assistant"),
            (1, "changed", "dreamer"),
            (2, "forgotten", "dreamer"),
        ]
    with Hermes(magic, "cli") as hermes:
        assert "cedar" in hermes.say("Hello.").requests[0].messages[0].text
        assert "Use tabs." in hermes.say("/ctx-memories --undo 2").shown
        assert "birch" in hermes.say("/ctx-memories --undo 1.2").shown
        shown = hermes.say("Go on.").requests[0].messages[0].text
    assert "birch" in shown and "Use tabs." in shown and "cedar" not in shown


def test_memories_follow_a_folder_without_git_when_it_moves(magic):
    magic.project = magic.root / "shop"
    magic.project.mkdir()
    with Hermes(magic) as hermes:
        remember(hermes, "Prices are in cents.")
    magic.project = magic.project.rename(magic.root / "webshop")
    assert [memory["text"] for memory in memories(magic)] == ["Prices are in cents."]
    with Hermes(magic) as hermes:
        assert "Prices are in cents." in hermes.say("Hello.").requests[0].text
        assert ask_tool(hermes, "ctx_memory", action="list").count("cents") == 1
