"""What a check or a repair found. Credentials are masked before they get here."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

Status = Literal["ok", "info", "drift"]
Tier = Literal["strict", "advisory"]
Outcome = Literal["unchanged", "planned", "repaired", "refused"]


@dataclass(frozen=True)
class Facet:
    id: str
    tier: Tier
    status: Status
    message: str
    fix: str | None = None


@dataclass(frozen=True)
class Write:
    """One config key, with all its values before and after."""

    key: str
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class RepairLog:
    outcome: Outcome
    writes: tuple[Write, ...] = ()


@dataclass(frozen=True)
class Report:
    repo: Path
    expected: str
    facets: tuple[Facet, ...]
    same_repository: bool = False
    """Whether origin names the expected repository, by any route."""
    error: str | None = None
    """Why the repository could not be read, or the repair was refused."""
    repair: RepairLog | None = None

    @property
    def healthy(self) -> bool:
        return not self.strict_drift and not self.advisory_drift

    @property
    def strict_drift(self) -> tuple[Facet, ...]:
        return self._drift("strict")

    @property
    def advisory_drift(self) -> tuple[Facet, ...]:
        return self._drift("advisory")

    def as_dict(self) -> dict[str, Any]:
        """Return the document that `--json` prints."""
        return asdict(self) | {"repo": str(self.repo), "healthy": self.healthy}

    def _drift(self, tier: Tier) -> tuple[Facet, ...]:
        return tuple(f for f in self.facets if f.status == "drift" and f.tier == tier)
