"""Learning and review with a real Hermes, its terminal tool and its auxiliary route."""

import json
import re
import subprocess
import threading
import time

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import calling

SAID = "No, we install packages with pnpm here."
LESSON = "Packages are installed with pnpm."


def take_notes(request):
    return Reply(f"Goal: Greet the shop\nInstruction: {SAID}")


def teach(request):
    def quoting(quote):
        refs = re.findall(rf"\[(m\w+)\] (?:user|call): [^\n]*{quote}", request.prompt)
        return [{"ref": ref, "quote": quote} for ref in refs]

    memory = {"kind": "memory", "text": LESSON, "evidence": quoting("with pnpm here")}
    skill = {"kind": "skill", "name": "greet-shop", "description": "Greet the shop"}
    skill |= {"text": "Run `echo welcome`.", "evidence": quoting("echo welcome")}
    return Reply(json.dumps({"proposals": [skill, memory]}))


def test_the_user_can_accept_and_the_model_cannot(either):
    either.provider.auxiliary, either.provider.checkpoint = teach, take_notes
    script = either.project / "decide.sh"
    decide = f"{either.python} -m magic_hermes.cli review accept 1"
    script.write_text(f"{decide}\nenv -u MAGIC_HERMES_AGENT_PID {decide}\n")
    with Hermes(either, "cli") as hermes:
        for prompt in (SAID, "Again."):
            hermes.say(prompt, calling("terminal", command="echo welcome"), "Done.")
        assert "1. Add the skill greet-shop" in hermes.say("/ctx-learn").shown
        tries = (calling("terminal", command=command) for command in (decide, f"sh {script}"))
        results = [r.results[0] for r in hermes.say("Accept it.", *tries, "No.").requests[1:]]
        assert [result.count("only a person decides") for result in results] == [1, 2]
        assert not (either.hermes / "skills" / "greet-shop").exists()
        assert "1. Saved as" in hermes.say("/ctx-review accept 1").shown
        listed = hermes.say("Skills?", calling("skills_list"), "Here.").requests[-1].results[-1]
        assert "Greet the shop" in listed


def test_a_run_starts_when_the_conversation_ends_and_a_killed_one_loses_nothing(embedded):
    asked, killed = threading.Event(), threading.Event()

    def hang(request):
        if "# New" in request.prompt:
            asked.set()
            killed.wait(60)
        return Reply("Nothing.")

    embedded.configure({"magic_hermes": {"learn": True}})
    embedded.provider.auxiliary, embedded.provider.checkpoint = hang, take_notes
    with Hermes(embedded, "cli") as hermes:
        hermes.say(SAID)
        command = [embedded.python, "-m", "magic_hermes.cli", "learn"]
        with subprocess.Popen(command, cwd=embedded.project, env=embedded.environment) as learning:
            assert asked.wait(60)
            learning.kill()
        killed.set()
        embedded.provider.auxiliary = teach
        hermes.say("/new")
        deadline = time.monotonic() + 90
        while not embedded.query(embedded.journal, "SELECT 1 FROM proposals"):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        turn = hermes.say("Hello.")
        assert "await /ctx-review: 1" in turn.shown and LESSON not in turn.requests[0].text
        assert "Remembered" in embedded.run_hermes("magic", "review", "accept", "1").stdout
