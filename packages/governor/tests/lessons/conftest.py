from contextlib import closing
from pathlib import Path

import pytest

from magic_hermes_governor.journal import Journal
from magic_hermes_governor.lessons import Learner, Lessons
from magic_hermes_governor.memory import journal_store
from magic_hermes_governor.model import ChatModel
from magic_hermes_governor.viewer import resolve_viewer
from testbed.holdings import journal_path
from testbed.teacher import Teacher


class Classroom(Teacher):
    """A scripted model, and the lessons of the current folder's project."""

    def __init__(self, journal, home):
        super().__init__()
        self.lessons = Lessons(
            journal,
            resolve_viewer(home, Path.cwd()),
            lambda viewer, edit: journal_store(journal, viewer, edit),
            home / "skills",
        )

    def run(self):
        kinds = ["memory", "conflict", "skill"]
        return Learner(self.lessons, kinds, lambda: (self, ChatModel("scripted"))).run()

    def learn(self, *proposals):
        self.script = proposals
        return self.run()

    def waiting(self):
        return [proposal.text for proposal in self.lessons.pending()]


@pytest.fixture
def teacher(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Journal.open(journal_path())) as journal:
        yield Classroom(journal, home / ".hermes")
