"""What the end-to-end tests say to Hermes, and read back."""

import json
import time

import psutil

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.transcript.transcript import Transcript
from testbed.provider import Call, Reply


def source_file(home, lines=400, first_line=""):
    """About 12 tokens a line, once Hermes has numbered them."""
    # Every line holds the name, so a random one would move the folds from run to run.
    path = home.project / f"file_4d{len(list(home.project.glob('file_*'))):04}fb.txt"
    rows = (f"entry {n:05} of {path.stem}: ok" for n in range(lines))
    path.write_text("\n".join([first_line, *rows]))
    return path


def reading(*paths, **reply):
    return Reply(calls=[Call("read_file", {"path": str(p), "limit": 2000}) for p in paths], **reply)


def calling(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def work(hermes, turns, lines=600, label="Job", **options):
    done = []
    for number in range(1, turns + 1):
        prompt, path = f"{label} {number}: read the next file.", source_file(hermes.home, lines)
        done.append(hermes.say(prompt, reading(path), f"{label} {number} is done.", **options))
        assert not done[-1].failed, done[-1].reply
    return done


def ask_tool(hermes, tool, **arguments):
    return hermes.say(f"Use {tool}.", calling(tool, **arguments)).requests[-1].results[0]


def journalled(home, session):
    """The roles and texts on a conversation's branch."""
    journal = Journal.read_only(home.journal)
    transcript = Transcript(journal, session)
    messages = [transcript.read(entry) for entry in transcript.entries]
    journal.close()
    return [(message.role, message.text) for message in messages]


def stored_by_hermes(home):
    rows = home.query(
        home.hermes / "state.db", "SELECT content, api_content, tool_calls FROM messages"
    )
    return json.dumps(rows, ensure_ascii=False)


def message_count(home):
    return home.query(home.journal, "SELECT count(*) FROM messages")[0][0]


def fold_causes(home):
    rows = home.query(home.journal, "SELECT body FROM events WHERE kind = 'fold' ORDER BY id")
    return [json.loads(body)["cause"] for (body,) in rows]


def compartments(home):
    return home.query(home.store, "SELECT count(*) FROM compartments")[0][0]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)


def processes_of(home):
    def is_ours(process):
        try:
            return process.environ().get("HOME") == str(home.root)
        except psutil.Error:
            return False

    return [process for process in psutil.process_iter() if is_ours(process)]
