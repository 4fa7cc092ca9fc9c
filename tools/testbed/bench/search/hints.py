"""Print the hints that each prompt of recorded sessions would have got, for a judge to label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from magic_hermes_governor.journal import Journal
from magic_hermes_governor.journal.messages import IS_PROMPT
from magic_hermes_governor.language import ALL_TIME
from magic_hermes_governor.search import Meaning, SearchOptions, index_steps
from magic_hermes_governor.search.hints import Hinter
from magic_hermes_governor.text import one_line
from magic_hermes_governor.transfer import Destination
from testbed.viewers import viewing

_IN_VIEW = 150  # messages; what came before them counts as folded


def report(sessions: Sequence[Path], meaning: Meaning | None) -> str:
    with TemporaryDirectory() as home, closing(Journal.in_memory()) as journal:
        for session in sessions:
            Destination(Path(home), lambda: journal).from_path(session)
        for _ in index_steps(journal, meaning):
            pass
        return "\n".join(hinted_prompts(journal, SearchOptions(meaning=meaning)))


def hinted_prompts(journal: Journal, options: SearchOptions) -> Iterator[str]:
    """Rewind the journal prompt by prompt, so that each is hinted from all that came before it."""
    prompts = viewing(journal, "profile", extent="everywhere").during(ALL_TIME, IS_PROMPT)
    for prompt in prompts:
        later = "SELECT id FROM messages WHERE created > ?"
        journal.query(f"DELETE FROM branches WHERE message IN ({later})", [prompt.created])
        messages = viewing(journal, "profile", prompt.conversation, extent="everywhere")
        in_view = {each.ref for each in messages.of_conversation(prompt.conversation, _IN_VIEW)}
        text = prompt.unmasked.text
        if hints := Hinter(messages, options, text, in_view).hints(()):
            yield f"\n{prompt.ref} {one_line(text, 300)}"
            yield from (f"  - ({hint.source}) {hint.text}" for hint in hints)
    yield f"\n{len(prompts)} prompts"
