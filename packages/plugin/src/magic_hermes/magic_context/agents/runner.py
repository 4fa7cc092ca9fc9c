"""What this backend needs from the host, which has the models and their keys."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from magic_hermes_governor.completion import Completer
from magic_hermes_governor.model import Model

from .job import Job


class ChildError(Exception):
    """The job cannot be done as things are set up."""


class AgentRunner(Completer, Protocol):
    job_limits: tuple[int, int]
    """The steps and the tokens that one job may use."""

    def run_agent(self, job: Job, conversation: Model, wanted: str | None) -> str:
        """The job's answer, from `wanted`, a `provider/model`, or else the conversation's."""

    def private_paths(self) -> list[Path]:
        """What a job must never read, even inside its project."""

    def historian_window(self, conversation: Model) -> int: ...

    def sees_images(self, model: Model) -> bool: ...

    def may_work_in_background(self) -> bool:
        """False if the process exits after its turn."""
