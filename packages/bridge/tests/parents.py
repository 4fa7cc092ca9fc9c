import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from .support import PATIENCE, eventually, is_gone

ENDINGS = ["return", "os._exit", "kill -9"]


@contextmanager
def parent_that_ends(ending, root, project, command, arguments=""):
    """The body runs while the command's child hangs; afterwards parent and sidecar are gone."""
    argv = [
        sys.executable,
        Path(__file__).with_name("parent.py"),
        root,
        project,
        command,
        arguments,
    ]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        try:
            sidecar = int(parent.stdout.readline())
            yield sidecar
            if ending != "kill -9":
                parent.communicate(f"{ending}\n", timeout=PATIENCE)
                assert parent.returncode == 0
        finally:
            parent.kill()
    eventually(lambda: is_gone(sidecar))
