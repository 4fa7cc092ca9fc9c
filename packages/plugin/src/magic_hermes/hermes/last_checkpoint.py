"""Write the checkpoint that an ending conversation hands over on standard input."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path


def main() -> None:
    given = sys.stdin.buffer.read()  # before the slow imports, as Hermes waits for this

    from magic_hermes_governor.checkpoints import CheckpointWriter, NoCheckpoint
    from magic_hermes_governor.journal import Journal

    from ..profile.config_file import read_config
    from ..profile.profile import Profile
    from ..profile.settings import Settings
    from .standalone import load_runner

    job, afterwards = pickle.loads(given)
    home = Path(os.environ["HERMES_HOME"])
    profile = Profile(home, Settings.from_config(read_config(home)), lambda _: None)
    runner = load_runner(home, profile.settings, "checkpoint")
    # The writer logs a failure in the journal, where `status` finds it.
    with closing(Journal.open(profile.journal_path)) as journal, suppress(NoCheckpoint):
        CheckpointWriter(journal, runner, profile.summaries).write_all(job, threading.Event())
    if afterwards:
        subprocess.run(afterwards, check=False)


if __name__ == "__main__":
    main()
