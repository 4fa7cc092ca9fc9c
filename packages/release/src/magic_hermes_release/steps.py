"""Every change goes through `Steps.run`, so a dry run lists exactly what a real one does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec

P = ParamSpec("P")


@dataclass(frozen=True)
class Steps:
    dry_run: bool

    def run(
        self, what: str, action: Callable[P, object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        if self.dry_run:
            say(f"Would {what}")
            return
        say(f"==> {what}")
        action(*args, **kwargs)


def say(message: str) -> None:
    # Flushed, so that it stays in order with what the programs we start print.
    print(message, flush=True)
