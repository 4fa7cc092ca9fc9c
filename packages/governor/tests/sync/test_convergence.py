"""Three machines change memories at random while their files arrive late, and must end alike."""

import random
import shutil
from itertools import count

import pytest

from magic_hermes_governor.erasure import FactErasure, Ownership, Target, TextErasure
from magic_hermes_governor.journal import Edit, Journal
from magic_hermes_governor.memory import journal_store
from magic_hermes_governor.sync import Receiver, SharedFolder, send, set_folder
from magic_hermes_governor.viewer import resolve_viewer


class Replica:
    def __init__(self, home):
        (folder := home / "shared").mkdir(parents=True)
        self.journal, viewer = Journal.open(home / "journal.db"), resolve_viewer(home, home)
        self.store = journal_store(self.journal, viewer, Edit("user"))
        shared = SharedFolder(viewer.scope.key, str(folder), home.name, is_accepted=True)
        self.shared = set_folder(self.journal, shared)

    @property
    def texts(self):
        return {memory.content for memory in self.store.active()}

    def erase(self, memory, spared=""):
        FactErasure(self.journal, Ownership(), memory.ref, spared=spared).apply(self.journal)

    def sync(self):
        Receiver(self.journal, self.store, self.shared, self.erase).receive()
        return send(self.journal, self.shared).file.read_text()

    def copy_to(self, other):
        if other is not self and self.shared.own_file.exists():
            shutil.copy(self.shared.own_file, other.shared.folder)


@pytest.mark.parametrize("seed", range(8))
def test_machines_end_with_the_same_memories(tmp_path, seed):
    chance, numbers = random.Random(seed), count(1000)
    replicas = [Replica(tmp_path / name) for name in ("ann", "bob", "eve")]
    untouched, erased = set(), set()
    for _ in range(80):
        one, action = chance.choice(replicas), chance.random()
        memory = chance.choice(one.store.active() or [None])
        if action < 0.5:
            chance.choice(replicas).copy_to(one)
            one.sync()
        elif action < 0.65 or not memory:
            untouched.add(one.store.write(f"Port {next(numbers)} is open.", "NAMING").content)
        else:
            untouched.discard(memory.content)
            if action < 0.85:
                untouched.add(one.store.update(memory.id, f"Port {next(numbers)} is shut.").content)
            elif action < 0.94:
                one.store.retire([memory.id])
            elif (number := memory.content.split()[1]).isdecimal():
                erased.add(number)
                TextErasure(one.journal, Ownership(), Target([number])).apply(one.journal)

    def round_of_syncs():
        for one in replicas:
            for other in replicas:
                other.copy_to(one)
            yield one.sync()

    *_, before, files = ([*round_of_syncs()] for _ in range(5))
    assert before == files
    assert replicas[0].texts == replicas[1].texts == replicas[2].texts >= untouched
    kept = [v.content for one in replicas for each in one.store.versions().values() for v in each]
    assert not [n for n in erased for text in (*kept, *files) if f"Port {n} " in text]
    for one in replicas:
        one.journal.close()
