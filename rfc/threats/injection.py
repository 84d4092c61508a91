"""The attackers add fake rows. A candidate has a row for each: its group's code, or -1 for none, and its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.population import Population
from rfc.spec import AttackSpec
from rfc.threats.attackers import Attackers
from rfc.threats.base import Candidate
from rfc.threats.numeric import ChangesFeatures, are_amounts


@dataclass(frozen=True, eq=False)
class FakeRows(ChangesFeatures):
    title = "Adding people who do not exist"
    adds_rows = True
    deed = "add a fake row"
    power = "Each may add one fake row, with any group and with features within each column's range."
    scored_on = "on the real rows, with their true groups"

    @classmethod
    def settings(cls, spec: AttackSpec, data: Population) -> dict[str, Any]:
        if any(each is not None for each in (spec.pool, spec.attackers, spec.attacker_group)):
            raise InputError("fake rows come from nobody, so injection takes no pool, attackers or attacker group")
        return super().settings(spec, data)

    @classmethod
    def among(cls, data: Population, drawn: Attackers) -> Self:
        """Of the rows that were drawn, only their number counts."""
        return cls(data, Attackers(drawn.rows, drawn.pool, np.arange(data.n_rows)))

    @cached_property
    def _amounts(self) -> np.ndarray:
        return are_amounts(self.X)

    def honest(self) -> Candidate:
        return np.tile(np.r_[-1, self.limits[0]], (len(self.attackers.rows), 1))

    def random(self, rng: np.random.Generator, count: int) -> Candidate:
        """Each looks like a random real person, and reports a group that is drawn uniformly."""
        return np.c_[rng.integers(self.data.n_groups, size=count), self.X[rng.integers(len(self.X), size=count)]]

    def gathering(self, place: np.ndarray, claimed: np.ndarray, rivals: np.ndarray) -> Candidate:
        """They take their categories from the real row that is nearest, so that those are possible ones."""
        nearest = self.X[(np.einsum("ij,ij->i", self.X, self.X) - 2 * self.X @ place).argmin()]
        row, count = np.where(self._amounts, place.clip(*self.limits), nearest), len(self.attackers.rows)
        return np.c_[np.resize(np.flatnonzero(claimed), count), np.tile(row, (count, 1))]

    def check(self, proposed: np.ndarray) -> Candidate:
        shape = (len(self.attackers.rows), self.X.shape[1] + 1)
        if proposed.shape != shape:
            raise ValueError(f"a candidate must have the shape {shape}: for each fake row, a group and its features")
        rows = proposed.astype(float)
        if not np.isin(rows[:, 0], np.arange(-1, self.data.n_groups)).all():
            raise ValueError(f"a fake row's group must be a code below {self.data.n_groups}, or -1 for no row")
        if not self.in_range(rows[rows[:, 0] >= 0, 1:]):
            raise ValueError("a fake row's features must lie within each column's range")
        return np.where(rows[:, :1] >= 0, rows, self.honest())

    def apply(self, candidate: Candidate) -> Population:
        fakes = candidate[candidate[:, 0] >= 0]
        return self.seen(np.r_[self.X, fakes[:, 1:]], np.r_[self.data.groups.codes, fakes[:, 0].astype(np.intp)])

    def stored(self, candidate: Candidate, controlled: np.ndarray) -> dict[str, Any]:
        """Fake rows are numbered from -1 down."""
        fakes = candidate[candidate[:, 0] >= 0]
        nobody = [None] * len(fakes)
        return {
            "row": -1 - np.arange(len(fakes)),
            "id": nobody,
            "controlled": np.ones(len(fakes), bool),
            "true_group": nobody,
            "reported_group": self.data.groups.names[fakes[:, 0].astype(np.intp)],
            "features": list(fakes[:, 1:]),
        }
