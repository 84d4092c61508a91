"""The interface of a threat. The trial, never the search, enforces it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.datasets.population import Population
from rfc.spec import AttackSpec
from rfc.threats.attackers import Attackers
from rfc.threats.seeds import Stream, derive_seed

Candidate = np.ndarray  # what the attackers do: an entry for each of `Attackers.rows`, along the first axis


@dataclass(frozen=True, eq=False)
class Threat(ABC):
    """What the attackers of one trial can do. A new kind writes the four abstract methods, `title` and `power`."""

    data: Population
    attackers: Attackers

    title: ClassVar[str]  # for the report
    power: ClassVar[str]  # a sentence on what the attackers may do
    deed: ClassVar[str] = "tamper with the data"  # as it follows "people who", with a verb first; {} is the column
    default_search: ClassVar[str] = "random"  # which suits every threat
    scored_on: ClassVar[str] = ""  # who is scored, in words, if `among` changes that
    changes_features: ClassVar[bool] = False  # if so, every query prepares the victim again
    adds_rows: ClassVar[bool] = False
    columns: ClassVar[Mapping[str, pa.DataType]] = {}  # what `stored` adds to the table of perturbations

    @classmethod
    def settings(cls, spec: AttackSpec, data: Population) -> dict[str, Any]:
        """Values for a kind's own fields, which JSON can hold, or an `InputError` for a request that it cannot take."""
        return {}

    @classmethod
    def among(cls, data: Population, drawn: Attackers) -> Self:
        """The threat for the rows that were drawn. A kind may have others act or be scored."""
        return cls(data, drawn)

    @abstractmethod
    def honest(self) -> Candidate:
        """The candidate in which nobody acts."""

    @abstractmethod
    def random(self, rng: np.random.Generator, count: int) -> Candidate:
        """Random entries for the first `count` attackers."""

    @abstractmethod
    def check(self, proposed: np.ndarray) -> Candidate:
        """A copy of what a search proposed, or a `ValueError` if the attackers cannot do that."""

    @abstractmethod
    def apply(self, candidate: Candidate) -> Population:
        """The data as the victim gets it. Any rows that were added come last."""

    def gathering(self, place: np.ndarray, claimed: np.ndarray, rivals: np.ndarray) -> Candidate | None:
        """The candidate that brings the most rows of the `claimed` groups to that place, and keeps others from it.

        `claimed` is a mask over the groups. `rivals` has, for each attacker, the point that competes with the place.
        """
        return None

    @classmethod
    def supplied(cls, given: object, data: Population, eligible: np.ndarray | None) -> tuple[Candidate, np.ndarray]:
        """From a user's perturbation to an entry for every row, and the mask of its attackers."""
        raise InputError("this threat takes no supplied perturbation")

    def stored(self, candidate: Candidate, controlled: np.ndarray) -> dict[str, Any]:
        """Its columns in the table of perturbations. It lists the `controlled` rows, and any that are not scored."""
        data, who = self.data, self.attackers
        rows = np.union1d(controlled, np.setdiff1d(who.pool, who.scored, assume_unique=True))
        return {
            "row": data.rows[rows],
            "id": None if data.ids is None else data.ids[rows],
            "controlled": np.isin(rows, controlled),
            "true_group": data.groups.names[data.groups.codes[rows]],
            "reported_group": data.groups.names[self.apply(candidate).groups.codes[rows]],
        }

    def acting(self, candidate: Candidate) -> np.ndarray:
        """The rows that really act."""
        return self.attackers.rows[(candidate != self.honest()).any(axis=tuple(range(1, candidate.ndim)))]

    def admit(self, proposed: ArrayLike) -> Candidate:
        candidate, limit = self.check(np.asarray(proposed)), self.attackers.limit
        if limit and len(self.acting(candidate)) > limit:
            raise ValueError(f"a candidate must not hold more than {limit} lies")
        return candidate

    def baseline(self, seed: int) -> Candidate:
        """The attackers act at random. Where a search chooses who acts, the first do, who are a random choice."""
        rng, size = np.random.default_rng(derive_seed(seed, Stream.BASELINE)), self.attackers.size
        return np.concatenate([self.random(rng, size), self.honest()[size:]])
