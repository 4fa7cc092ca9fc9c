"""The checks of `certify`: what a conversation needs, and what each of our wrappers is for."""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Callable
from dataclasses import replace

from ._errors import SidecarTimeout
from ._scripted_chat import MODEL, SECONDS, Sandbox, ScriptedChat, TrialFailed, expect, text_of

_TOOLS = {"ctx_expand", "ctx_memory", "ctx_note", "ctx_reduce", "ctx_search"}
_COMMANDS = {"ctx-flush", "ctx-status", "ctx-wrapup"}
_MEMORY = "Releases are cut from the marmalade branch."
_TRAIT = "Keeps bees on the roof."
_PATIENCE = 20  # seconds; upstream's own wait for its historian is 30
_SMALL = replace(MODEL, context_window=24_000, max_tokens=2_000)


class Trial:
    """Tests one copy in steps. Each builds on the ones before it, and raises if the copy fails."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._chat = ScriptedChat(sandbox, "trial")

    def steps(self) -> dict[str, Callable[[], None]]:
        """Return the steps that a copy must pass."""
        return {
            "load": self._load,
            "tags": self._tags,
            "tools": self._tools,
            "historian": self._historian,
            "compact": self._compact,
            "restart": self._restart,
            "profile": self._profile,
            "observations": self._observations,
            "schedule": self._schedule,
        }

    def optional_steps(self) -> dict[str, Callable[[], None]]:
        """Return the steps whose failure costs only a convenience."""
        return {
            "index": self._index,
            "chunks": self._chunks,
            "waiting": self._waiting,
            "mural": self._mural,
        }

    def _load(self) -> None:
        handshake = self._chat.session.handshake(timeout=SECONDS)
        offered = {each.name for each in handshake.tools} | {c.name for c in handshake.commands}
        missing = sorted((_TOOLS | _COMMANDS) - offered)
        expect(not missing, f"It does not register {', '.join(missing)}.")
        lacking = ", ".join(handshake.missing_functions)
        expect(not lacking, f"It lacks functions that we have to wrap: {lacking}.")
        expect(handshake.store_path.is_file(), "It did not create its store where we expect it.")

    def _tags(self) -> None:
        render = self._chat.ask("Start with the ledger of the Kestrel.")
        expect("ctx_reduce" in render.system_prompt, "The system prompt has no guidance.")
        expect(re.search(r"§\d+§ Start with", text_of(render)), "The message has no tag.")
        expect(
            render.messages[-1].entry_id == self._chat.branch[-1].id, "The back-pointer is lost."
        )
        harnesses = self._sandbox.sql("SELECT DISTINCT harness FROM tags")
        expect(harnesses == [("hermes",)], "Its tags are not recorded as Hermes'.")
        self._chat.reply(render)

    def _tools(self) -> None:
        chat = self._chat
        chat.tool("ctx_memory", action="write", category="PROJECT_RULES", content=_MEMORY)
        chat.tool("ctx_note", action="write", content="Audit the moorings.")
        expect("moorings" in chat.tool("ctx_note", action="read"), "A note was not read back.")
        status = chat.session.run_command(chat.branch, "ctx-status", timeout=SECONDS)
        expect(status.text, "/ctx-status gave no text.")

    def _historian(self) -> None:
        self._chat.talk_until_summarised()

    def _compact(self) -> None:
        chat = self._chat
        for _ in range(10):
            chat.long_turn()
        before = chat.ask("Sum up.")
        compaction = chat.session.compact(chat.branch, keep=2, timeout=SECONDS)
        expect(compaction.progressed, "/ctx-wrapup summarised nothing.")
        expect(len(chat.render().messages) < len(before.messages), "The request did not shrink.")

    def _restart(self) -> None:
        before = self._chat.render()
        self._sandbox.pool.close()
        expect(self._chat.render() == before, "The request changed across a restart.")
        expanded = self._chat.tool("ctx_expand", start=1, end=2)
        expect("Kestrel" in expanded, "History is not expanded.")
        recalled = ScriptedChat(self._sandbox, "other", project="trial").ask("Hello.")
        expect(_MEMORY in text_of(recalled), "A memory did not reach a second conversation.")

    def _profile(self) -> None:
        """Prove that the user's profile reaches the owner's requests, and nobody else's."""
        self._sandbox.sql(
            "INSERT INTO user_memories (content, status, promoted_at, created_at, updated_at)"
            " VALUES (?, 'active', 1, 1, 1)",
            _TRAIT,
        )
        owner = ScriptedChat(self._sandbox, "owner").ask("Hello.")
        guest = ScriptedChat(self._sandbox, "guest", is_owner=False).ask("Hello.")
        expect(_TRAIT not in text_of(guest), "It shows the owner's profile to other people.")
        expect(_TRAIT in text_of(owner), "It does not keep the user's profile where we guard it.")

    def _observations(self) -> None:
        """Prove that the historian adds to the profile from the owner's conversations only."""
        ScriptedChat(self._sandbox, "visitor", model=_SMALL, is_owner=False).talk_until_summarised()
        sources = self._sandbox.sql("SELECT session_id FROM user_memory_candidates")
        expect(("visitor",) not in sources, "It adds other people's traits to the owner's profile.")
        expect(("trial",) in sources, "It does not collect the user's traits where we guard them.")

    def _schedule(self) -> None:
        """Prove that scheduled work runs with each project's own rights, whoever started it."""
        guest = ScriptedChat(self._sandbox, "guest-project", is_owner=False)
        owner = ScriptedChat(self._sandbox, "owner-project")
        for chat in (guest, owner):  # upstream sweeps projects in the order in which it met them
            chat.reply(chat.ask("Hello."))
        for number in range(5):
            self._sandbox.sql(
                "INSERT INTO user_memory_candidates (content, session_id, created_at)"
                " VALUES (?, ?, ?)",
                *(_TRAIT, f"earlier-{number}", int(time.time() * 1000)),
            )

        def has_reviewed() -> bool:
            due = "UPDATE task_schedule_state SET next_due_at = ? WHERE task = ?"
            self._sandbox.sql(due, int(time.time() * 1000), "review-user-memories")
            owner.session.run_due_work(owner.branch, timeout=SECONDS)
            owner.session.wait_idle(SECONDS)
            return _TRAIT in "".join(owner.prompts)

        _eventually(has_reviewed, "Its schedule does not review the profile where we guard it.")
        expect(_TRAIT not in "".join(guest.prompts), "Its schedule shows the profile to others.")

    def _index(self) -> None:
        """Prove that a history which upstream did not see arrive is indexed without a delay."""
        chat = ScriptedChat(self._sandbox, "imported")
        chat.branch = list(self._chat.branch)
        chat.render()
        indexed = "SELECT count(*) FROM message_history_fts WHERE session_id = 'imported'"
        _eventually(
            lambda: self._sandbox.sql(indexed)[0][0] > len(chat.branch) // 2,
            "It puts off its search index for two minutes, even when told not to.",
        )

    def _chunks(self) -> None:
        """Prove that the historian's chunks follow the window of the model that reads them."""
        passes = []
        for window in (32_000, 128_000):
            model = replace(MODEL, context_window=400_000, historian_window=window)
            chat = ScriptedChat(self._sandbox, f"window-{window}", model=model)
            for _ in range(16):
                chat.long_turn()
            chat.session.compact(chat.branch, keep=2, timeout=SECONDS)
            passes.append(len(chat.prompts))
        expect(passes[0] > passes[1], "The historian's chunks may not fit a small model's window.")

    def _waiting(self) -> None:
        """Prove that a nearly full request does not wait for a historian that is at work."""
        chat = ScriptedChat(self._sandbox, "waiting", model=_SMALL)
        chat.may_answer.clear()
        try:
            while not chat.prompts:
                expect(len(chat.branch) < 160, "Its historian did not start.")
                chat.long_turn()
            chat.say("Go on.")
            chat.render(tokens=_SMALL.context_window, timeout=_PATIENCE)
        except SidecarTimeout:
            raise TrialFailed("A nearly full request waits for the historian.") from None
        finally:
            chat.may_answer.set()

    def _mural(self) -> None:
        """Prove that the picture of surplus memories goes to a model that Hermes says can see."""
        writer = ScriptedChat(self._sandbox, "mural")
        for number in range(20):
            content = f"Berth {number}: " + " ".join(f"crate {number}.{n}" for n in range(20))
            writer.tool("ctx_memory", action="write", category="NAMING", content=content)
            self._sandbox.sql(
                "UPDATE memories SET mural_cue = ?, mural_cue_hash = ? WHERE content = ?",
                *(f"berth {number}", hashlib.sha256(content.encode()).hexdigest(), content),
            )
        model = replace(MODEL, sees_images=True)
        render = ScriptedChat(self._sandbox, "seeing", project="mural", model=model).ask("Hello.")
        expect('"type": "image"' in text_of(render), "It shows no mural to Hermes' models.")


def _eventually(condition: Callable[[], bool], problem: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        expect(time.monotonic() < deadline, problem)
        time.sleep(0.25)
