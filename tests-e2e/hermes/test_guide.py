"""Every `console` example in the guide runs as written, and prints what the guide shows."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from testbed.hermes import Hermes
from testbed.provider import Reply
from testbed.tour import CHECKPOINT, RULE, SETBACK

GUIDE = Path(__file__).parents[2] / "docs" / "guide"
BLOCK = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(r"^([$>]) (.*)\n((?:(?![$>] ).*\n)*)", re.MULTILINE)
VARYING = re.compile(r"\.\.\.|\bm[0-9a-f]{12}\b|\w+day \d{4}-\d\d-\d\d")
# The packaging tests run the install page.
PAGES = [p.stem for p in sorted(GUIDE.glob("*.md")) if BLOCK.search(p.read_text("utf-8"))]
PAGES = [page for page in PAGES if page not in ("install", "dreamer")]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples(embedded, page):
    run_page(embedded, page)


@pytest.mark.upstream
def test_the_dreamers_examples(magic):
    magic.configure_upstream({"dreamer": {}})
    run_page(magic, "dreamer")


def run_page(home, page):
    text = "".join(BLOCK.findall((GUIDE / f"{page}.md").read_text("utf-8")))
    examples = EXAMPLE.findall(text)
    assert examples
    lay_out(home, text)
    with ExitStack() as stack:
        hermes = None
        for prompt, typed, expected in examples:
            if prompt == "$":
                shown = shell(home, typed)
            else:
                hermes = hermes or stack.enter_context(Hermes(home, "cli"))
                replies = [] if typed.startswith("/") else [expected.strip()]
                turn = hermes.say(typed, *replies)
                shown = turn.reply if replies else turn.shown
                assert not turn.failed and not shown.lower().startswith("error"), shown
            lines = [".*".join(map(re.escape, VARYING.split(e))) for e in expected.splitlines()]
            assert re.search("(?s:.*)".join(lines), shown), f"{typed}\n{shown}"


def lay_out(home, examples):
    """Give the home an evening's work, and what else the examples take for granted."""
    said = [("user", f"Move the billing export to Postgres. {RULE}"), ("assistant", SETBACK)]
    evening = home.root / "evening.json"
    evening.write_text(json.dumps([{"role": role, "content": text} for role, text in said]))
    home.provider.auxiliary = home.provider.checkpoint = write_notes_or_lessons
    shell(home, f"magic-hermes import {evening} --session evening")
    if re.search("recap|search", examples):
        shell(home, "magic-hermes checkpoint")
    if "merge profile" in examples:
        shell(home, "cd; magic-hermes remember The bins go out on Mondays.")
    session = home.root / ".claude" / "projects" / "-shop" / "s.jsonl"
    session.parent.mkdir(parents=True)
    message = {"role": "user", "content": "Hello."}
    session.write_text(json.dumps({"type": "user", "uuid": "u", "message": message}) + "\n")


def write_notes_or_lessons(request):
    if request.prompt.startswith("[checkpoint]"):
        return Reply(f"{CHECKPOINT}\nDecided: Stay on Postgres, as it is already paid for")
    evidence = [
        {"ref": ref, "quote": RULE} for ref in re.findall(r"\[(m\w+)\] user", request.prompt)
    ]
    lesson = {"kind": "memory", "category": "PROJECT_RULES", "text": RULE, "evidence": evidence}
    return Reply(json.dumps({"proposals": [lesson]}))


def shell(home, line):
    path = os.pathsep.join([str(Path(home.python).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", line],
        env=home.environment | {"PATH": path},
        cwd=home.project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout
