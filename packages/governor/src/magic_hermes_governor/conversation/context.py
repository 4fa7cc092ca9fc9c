"""Give a backend what it needs of one conversation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from ..checkpoints import Summaries
from ..fitting.governor import Governor
from ..journal.audience import ORIGIN, PARTICIPANTS
from ..journal.erased import Eraser, eraser_for
from ..journal.facts import Edit, Facts
from ..journal.messages import Messages
from ..journal.state import Slot
from ..memory.guards import MemoryHost
from ..memory.store import MemoryStore
from ..model import ChatModel, Completer
from ..providers.limits import Budget
from ..providers.prices import Prices
from ..search.meaning import SearchOptions
from ..tools.tool import ToolContext
from ..transcript.transcript import Transcript
from ..viewer import Speaker, Viewer

_BUDGET: Slot[dict[str, Any] | None] = Slot("budget", None)
SCOPE_SHOWN: Slot[str | None] = Slot("scope shown", None)


@dataclass(frozen=True)
class Options:
    hints: bool = True
    redact: bool = False
    owners: tuple[str, ...] = ()
    auto_reduce: bool = True
    checkpoints: bool = True
    search: SearchOptions = field(default_factory=SearchOptions)
    completer: Completer | None = None
    """For model calls in the background. None where the process exits after its turn."""
    summaries: Summaries = lambda *_: ()
    memory_host: MemoryHost = field(default_factory=MemoryHost)


@dataclass
class ConversationContext:
    """Holds a conversation's parts. The viewer and the model can change between turns."""

    transcript: Transcript
    governor: Governor
    viewer: Viewer
    notify: Callable[[str], None]
    """Tell the user, once. Like `log`, it may be called from any thread."""
    log: Callable[[str, dict[str, Any]], None]
    model: ChatModel = field(default_factory=ChatModel)
    options: Options = field(default_factory=Options)
    speaker: Speaker | None = None
    """Who opened this turn. None if no person did."""

    def enter_turn(self, viewer: Viewer, speaker: Speaker | None) -> None:
        """Record who can read this turn, and who speaks in it."""
        self.viewer, self.speaker, transcript = viewer, speaker, self.transcript
        transcript.scope, transcript.owner = viewer.scope.key, viewer.reader
        transcript.set_state(ORIGIN, viewer.origin)
        if speaker and speaker.id:
            known = transcript.state(PARTICIPANTS)
            name = speaker.name or known.get(speaker.id, "")
            transcript.set_state(PARTICIPANTS, {**known, speaker.id: name})

    @property
    def budget(self) -> Budget:
        """Return the latest request's budget, with the present model's window."""
        stored = self.transcript.state(_BUDGET) or {"reply": self.model.window // 8}
        present = {"window": self.model.window, "model": self.model.name}
        return Budget(**{**stored, **present, "prices": Prices(**stored.get("prices", {}))})

    @budget.setter
    def budget(self, budget: Budget) -> None:
        self.transcript.set_state(_BUDGET, asdict(budget))

    @property
    def messages(self) -> Messages:
        return Messages(self.transcript.journal, self.viewer.in_conversation(self.transcript.id))

    @property
    def eraser(self) -> Eraser:
        """Read the erasures afresh, as background work may have begun before one."""
        return eraser_for(self.transcript.journal, self.viewer.reader, self.transcript.id)

    @property
    def notes(self) -> Facts:
        return Facts(self.transcript.journal, "note", self.transcript.id)

    @property
    def edit(self) -> Edit:
        """Name the model as the author of a change to memories, in the turn that is under way."""
        return Edit("assistant", self.transcript.id, self.prompt_ref)

    @property
    def prompt_ref(self) -> str:
        """Return the ref of the message that opened this turn."""
        return next((e.ref for e in reversed(self.transcript.entries) if e.role == "user"), "")

    def for_tools(self, memories: MemoryStore) -> ToolContext:
        return ToolContext(
            self.messages, memories, self.transcript, self.governor, search=self.options.search
        )

    def note_scope(self) -> bool:
        """Record this turn's scope, and say whether the turn before had another."""
        earlier = self.transcript.state(SCOPE_SHOWN) or self.viewer.scope.key
        self.transcript.set_state(SCOPE_SHOWN, self.viewer.scope.key)
        return earlier != self.viewer.scope.key
