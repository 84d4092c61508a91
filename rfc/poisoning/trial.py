"""What one trial of an attack is, and what it found."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from rfc.engine import Trial
from rfc.metrics.objective import Objective
from rfc.poisoning.data import AttackData
from rfc.results.states import Condition, QueryStatus
from rfc.threats import Candidate, Threat
from rfc.threats.seeds import Stream, derive_seed

SUPPLIED = "supplied"  # the search's name where the perturbation is given
NO_SEARCH = "none"  # and where nobody lies
FEWEST = "fewest-liars"  # and where a coalition search chooses how many do


@dataclass(frozen=True, kw_only=True)
class AttackTrial(Trial):
    """One data set, clusterer, search, objective, fraction, budget and seed."""

    dataset: str
    clusterer: str
    search: str
    objective: Objective
    fraction: float
    budget: int
    seed: int
    pool: float | None
    replays: int
    batch_size: int
    params: str
    data_hash: str
    selection: str | None  # `Selection.recorded`
    chooses: bool  # the search picks who acts; it follows from `selection` and `search`
    code: str | None  # the hash of the plug-ins' source

    def plain(self) -> dict[str, Any]:
        plain = vars(self) | {"objective": str(self.objective)}
        del plain["chooses"]
        return plain

    @property
    def victim(self) -> str:
        return self.clusterer

    @property
    def steps(self) -> int:
        return self.budget or 1

    @property
    def width(self) -> int:
        return max(self.batch_size, self.replays + 1)

    @property
    def refits(self) -> int:
        """Its queries, and then three conditions on each victim seed, or one if nobody lies."""
        return self.budget + (3 if self.budget else 1) * (self.replays + 1)

    @property
    def parallel(self) -> float:
        return self.refits / (self.budget / math.ceil(self.batch_size / 4) + 3)

    def threat(self, data: AttackData) -> Threat:
        return data.selection.draw(data.people, self.fraction, self.seed, self.chooses)

    def victim_seed(self, replay: int) -> int:
        return derive_seed(self.seed, Stream.VICTIM, replay)

    def silhouette_seed(self) -> int:
        return derive_seed(self.seed, Stream.SILHOUETTES)


@dataclass(frozen=True, eq=False)
class Answer:
    """One refit. A refused one has no labels and no scores."""

    labels: np.ndarray | None
    seconds: float
    scores: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def score(self, metric: str) -> Any:
        return self.scores.get(metric, math.nan)

    def as_record(self, key: str) -> dict[str, Any]:
        found = json.dumps([dict(self.scores), dict(self.notes), self.warnings], default=lambda each: each.tolist())
        labels = None if self.labels is None else self.labels.astype(np.int32)
        return {"key": key, "labels": labels, "seconds": self.seconds, "found": found}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        scores, notes, warnings = json.loads(record["found"])
        labels = None if record["labels"] is None else compact(np.array(record["labels"]))
        return cls(labels, record["seconds"], scores, notes, tuple(warnings))


def compact(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(labels.max()))


class Query(NamedTuple):
    value: float  # NaN unless the status is OK
    best: float
    seconds: float
    status: QueryStatus
    notes: Mapping[str, Any]


@dataclass(eq=False)
class Outcome:
    """After a failure it holds the error and the queries so far."""

    trial: AttackTrial
    queries: list[Query] = field(default_factory=list)
    candidates: dict[Condition, Candidate] = field(default_factory=dict)
    replays: list[dict[Condition, Answer]] = field(default_factory=list)
    error: str | None = None
    seeds: list[int] = field(default_factory=list)  # the number of each replay's victim seed, unless it is its own
