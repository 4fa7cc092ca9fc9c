"""The report of a real conversation, as a real browser reads it."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest

from testbed.hermes import Hermes
from testbed.provider import Reply

from ..support import calling, work

HOSTILE = '<img src=x onerror="document.title=1"></h1></title><script>document.title=2</script>'
KEY = "sk-proj-" + "a1B2c3D4" * 5
# Runs in a page of its own, around the report: the report allows no script.
PROBE = """<iframe src="report.html" width="1100" height="900" onload="
const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
const box = (node) => node.getBoundingClientRect(), window = box(all('.window')[0]).top;
const floor = box(all('.request')[0]).bottom;
document.body.textContent = JSON.stringify({
  title: page.title,
  heading: all('h1')[0].textContent,
  active: all('script, img, iframe, link, [src], [onerror], [href]:not([href^=\\'#\\'])').length,
  shares: all('.request').map((bar) => box(bar).height / (floor - window)),
  colours: new Set(all('.request rect').map((part) => getComputedStyle(part).fill)).size,
  cached: all('#cache .cached').map((bar) => box(bar).height / box(bar.previousSibling).height),
  causes: all('#folds td:nth-child(2) b').map((cause) => cause.textContent),
  memories: all('#memories p').map((memory) => memory.textContent),
  proposals: all('#proposals p').map((text) => text.textContent),
  done: all('#recap .done bdi').map((text) => text.textContent),
  overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
})"></iframe>"""


@pytest.fixture
def chromium():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    return next(found, None) or pytest.skip("needs Chromium on PATH")


def probe(chromium, folder):
    (folder / "probe.html").write_text(PROBE)
    flags = [
        *("--headless", "--dump-dom", "--disable-gpu", "--allow-file-access-from-files"),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = [chromium, *flags, f"--user-data-dir={folder}/browser", f"file://{folder}/probe.html"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    return json.loads(unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))


def events(home, kind):
    rows = home.query(home.journal, "SELECT body FROM events WHERE kind = ? ORDER BY id", kind)
    return [json.loads(body) for (body,) in rows]


def take_notes(request):
    return Reply(f'Goal: Kilns\nDone: {HOSTILE}\nInstruction: "Kilns are named like that."')


def propose(request):
    refs = re.findall(r"\[(\w+)\] user: Kilns", request.prompt)
    evidence = [{"ref": ref, "quote": "Kilns are named"} for ref in refs]
    return Reply(
        json.dumps([{"kind": "memory", "text": f"Kilns: {HOSTILE}", "evidence": evidence}])
    )


def test_the_page_draws_what_happened_and_text_stays_text(chromium, embedded):
    with Hermes(embedded) as hermes:
        memory = calling("ctx_memory", action="write", category="NAMING", content=HOSTILE)
        hermes.say(f"{HOSTILE} {KEY}", memory, "Saved.")
        work(hermes, 6, lines=1_200, label=HOSTILE)
        embedded.provider.auxiliary, embedded.provider.checkpoint = propose, take_notes
        hermes.say("Kilns are named like that.")
    embedded.magic_hermes("learn")
    done = embedded.magic_hermes("report", "-o", "report.html")
    assert KEY not in Path(done.stdout.strip()).read_text()

    requests, folds = events(embedded, "request"), events(embedded, "fold")
    assert folds
    assert any(request["cached"] for request in requests)
    assert probe(chromium, embedded.project) == {
        "title": f"magic-hermes: {hermes.session}",
        "heading": f"{HOSTILE} [redacted]",
        "active": 0,
        "shares": pytest.approx([r["tokens"] / r["window"] for r in requests], abs=0.01),
        "colours": len({part for r in requests for part, size in r["parts"].items() if size}),
        "cached": pytest.approx([r["cached"] / r["tokens"] for r in requests], abs=0.01),
        "causes": [fold["cause"] for fold in folds],
        "memories": [HOSTILE],
        "proposals": [f"Kilns: {HOSTILE}"],
        "done": [HOSTILE],
        "overflows": False,
    }
