"""Ask for a recap or a brief as the user's shell would, in the current folder."""

import re
from contextlib import closing, contextmanager
from pathlib import Path

from magic_hermes_governor.journal import Journal, Messages
from magic_hermes_governor.memory import journal_store
from magic_hermes_governor.recap import (
    Sources,
    asked_recap,
    brief_of,
    chosen_conversation,
    folder_of,
    recap_lines,
)
from magic_hermes_governor.viewer import resolve_viewer
from testbed.chat import Chat
from testbed.holdings import journal_path


@contextmanager
def sources(reader=""):
    viewer = resolve_viewer(Path.home() / ".hermes", Path.cwd(), reader)
    with closing(Journal.read_only(journal_path())) as journal:
        yield Sources(
            Messages(journal, viewer),
            [journal_store(journal, viewer)],
            folder=folder_of(viewer),
        )


def recap_data(**options):
    with sources() as found:
        return asked_recap(found, **options)


def recap(**options):
    return "\n".join(recap_lines(recap_data(**options))) + "\n"


def brief(goal=""):
    with sources() as found:
        return brief_of(found, chosen_conversation(found.messages), goal)


def continued(name="new", **options):
    """Return a new chat that goes on from the latest work."""
    chat = Chat(name, **options)
    with sources() as found:
        chat.conversation.continue_from(found, chosen_conversation(found.messages), "")
    return chat


def bare(text):
    """Return the text without its refs."""
    return re.sub(r" \[m(\w{12}|emory[\w-]+)\]", "", text)
