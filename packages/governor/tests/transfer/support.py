from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from magic_hermes_governor.errors import InvalidImport
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.search.search import search
from magic_hermes_governor.transfer import Destination, export_lines
from magic_hermes_governor.viewer import ScopeKey
from testbed.holdings import journal_path
from testbed.viewers import viewing


@contextmanager
def destination(**settings):
    with ExitStack() as stack:

        def open_journal():
            return stack.enter_context(closing(Journal.open(journal_path())))

        yield Destination(Path.home() / ".hermes", open_journal, **settings)


def imported(name, only=None, **settings):
    with destination(**settings) as into:
        return into.from_path(Path(name), only)


def from_agent(agent):
    with destination() as into:
        return into.from_agent(agent)


def refusal(importing, *arguments):
    with pytest.raises(InvalidImport) as raised:
        importing(*arguments)
    return str(raised.value)


def exported(name, conversation=None):
    with closing(Journal.read_only(journal_path())) as journal, Path(name).open("wb") as file:
        file.writelines(export_lines(journal, conversation))


def found(query):
    with closing(Journal.read_only(journal_path())) as journal:
        hits = search(viewing(journal, ScopeKey.project(Path.cwd())), query)
        return [(hit.session, hit.ordinal) for hit in hits]
