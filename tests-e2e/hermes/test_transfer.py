"""History that a real Hermes wrote before the install, and history that it deletes."""

import json

from testbed.hermes import Hermes

from ..support import ask_tool, journalled, reading, source_file

FACT = "The kalomi service listens on port 8443."


def shell(home, *words):
    done = home.magic_hermes(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_history_from_before_the_install_is_found_resumed_and_deleted(bare):
    bare.configure({"compression": {"protect_last_n": 4, "protect_first_n": 1}})
    with Hermes(bare, "cli") as hermes:
        for number in range(7):
            path = source_file(bare, 500, first_line=FACT * (number == 1))
            hermes.say(
                f"Job {number}: read the next file.", reading(path), f"Job {number} is done."
            )
        hermes.say("/compress", "Seven files were read.")
        hermes.say("A regrettable zebra.", "Indeed.")
        hermes.say("/undo")
        hermes.say("The last word.", "Noted.")
    old, state_db = hermes.session, bare.hermes / "state.db"
    active = "SELECT active FROM messages WHERE content LIKE ?"
    assert bare.query(state_db, active, f"%{FACT}%") == [(0,)]
    assert bare.query(state_db, active, "%zebra%") == [(0,)]

    bare.install("--backend", "embedded")
    assert shell(bare, "import")["messages"] == 7 * 4 + 2
    imported = journalled(bare, old)
    with Hermes(bare, session=old) as hermes:
        assert not hermes.say("I am back.", "Welcome.").failed
        said = [pair for pair in journalled(bare, old) if "COMPACTION" not in pair[1]]
        assert said == [*imported, ("user", "I am back."), ("assistant", "Welcome.")]
        assert shell(bare, "import")["messages"] == 0

        hermes.say("Hello.", "Hello.", session="second")
        assert FACT in ask_tool(hermes, "ctx_search", query="kalomi port")
        assert "Nothing matches" in ask_tool(hermes, "ctx_search", query="zebra")
        hermes.say("The walrus is called Wilhelmina.", "Noted.")
        question = "What is the walrus called?"
        assert "Wilhelmina" in hermes.say(question, "So.", session="third").requests[0].text

        assert bare.run_hermes("sessions", "delete", "second", "--yes").returncode == 0
        assert shell(bare, "search", "Wilhelmina") == []
        assert "Wilhelmina" not in hermes.say(question, "No.", session="fourth").requests[0].text
        assert "Nothing matches" in ask_tool(hermes, "ctx_search", query="Wilhelmina")
    assert shell(bare, "prune")["sessions"] == ["second"]
    assert bare.failures() == []
