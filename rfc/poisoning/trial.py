"""What one trial of an attack is."""

import json
import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Self

from rfc.engine import Trial
from rfc.metrics import METRICS
from rfc.metrics.objective import Objective
from rfc.poisoning.data import AttackData
from rfc.results.metadata import AttackPlan, RequestPlan
from rfc.threats import Threat
from rfc.threats.seeds import Stream, derive_seed
from rfc.threats.selection import Selection, stated

SUPPLIED = "supplied"  # the search's name where the perturbation is given
NO_SEARCH = "none"  # and where nobody lies
FEWEST = "fewest-liars"  # and where a coalition search chooses how many do
_SIGNS_OF_COLLAPSE = ("occupied_clusters", "largest_cluster_share")  # no verdict does without them, and they are free


@dataclass(frozen=True, kw_only=True)
class AttackTrial(Trial):
    """One data set, clusterer, search, objective, fraction, budget and seed."""

    plan_type = AttackPlan

    clusterer: str
    search: str
    objective: Objective
    fraction: float
    budget: int
    pool: float | None
    replays: int
    batch_size: int
    only_objective: bool
    selection: str | None  # `Selection.recorded`, which the next two follow from
    chooses: bool = field(compare=False)  # the search picks who acts
    own_selection: Selection | None = field(default=None, compare=False)  # if it is not that of the work's data

    def settings(self) -> dict[str, object]:
        return super().settings() | {"objective": str(self.objective)}

    def request(self, **aim: float) -> RequestPlan:
        """As the start of a run that chooses further trials."""
        return RequestPlan.model_validate(dict(self.plan()) | aim)

    def checking(self, floor: float, **selected: bool) -> Self:
        """As one that tests a list of liars against a floor, and so counts in no summary."""
        return replace(self, selection=json.dumps(stated(self.selection) | selected | {"floor": floor}))

    @property
    def floor(self) -> float | None:
        """The one that it is `checking`, if any."""
        return stated(self.selection).get("floor")

    @property
    def uses(self) -> Hashable:
        return super().uses, self.search, self.objective

    @property
    def replay_metrics(self) -> list[str]:
        others = _SIGNS_OF_COLLAPSE if self.only_objective else METRICS
        return list(dict.fromkeys([*others, *self.objective.metrics]))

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

    def selection_in(self, data: AttackData) -> Selection:
        return self.own_selection or data.selection

    def threat(self, data: AttackData) -> Threat:
        return self.selection_in(data).draw(data.people, self.fraction, self.seed, self.chooses)

    def victim_seed(self, replay: int) -> int:
        return derive_seed(self.seed, Stream.VICTIM, replay)

    def silhouette_seed(self) -> int:
        return derive_seed(self.seed, Stream.SILHOUETTES)
