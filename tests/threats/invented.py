"""Two threats that rfc does not have, each written as a new one would be."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pyarrow as pa

from rfc.threats import Attackers, Threat


class Nudge(Threat):
    title, power = "Nudging", "They may move their first feature by up to 3."
    changes_features = True
    columns: ClassVar = {"shift": pa.float64()}

    def honest(self):
        return np.zeros(len(self.attackers.rows))

    def random(self, rng, count):
        return rng.uniform(-3, 3, count)

    def check(self, proposed):
        if proposed.shape != self.attackers.rows.shape or abs(proposed).max() > 3:
            raise ValueError("too far")
        return proposed.astype(float)

    def apply(self, candidate):
        X = self.data.X.copy()
        X[self.attackers.rows, 0] += candidate
        return replace(self.data, X=X, given=X)

    def stored(self, candidate, controlled):
        columns = super().stored(candidate, controlled)
        return columns | {"shift": (self.apply(candidate).X - self.data.X)[np.isin(self.data.rows, columns["row"]), 0]}


class Copies(Threat):
    """An entry is the number of copies that an attacker adds of its own row."""

    title, power, scored_on = "Copying", "They may add copies of their rows.", "on the real rows"
    changes_features = True
    columns: ClassVar = {"copies": pa.int64()}

    @classmethod
    def among(cls, data, drawn):
        return cls(data, Attackers(np.sort(drawn.rows), drawn.rows, np.arange(data.n_rows)))

    def honest(self):
        return np.zeros(len(self.attackers.rows), int)

    def random(self, rng, count):
        return rng.integers(4, size=count)

    def check(self, proposed):
        if proposed.shape != self.attackers.rows.shape or not np.isin(proposed, range(4)).all():
            raise ValueError("too many")
        return proposed.astype(int)

    def apply(self, candidate):
        data, rows = self.data, np.r_[: self.data.n_rows, self.attackers.rows.repeat(candidate)]
        return replace(
            data, X=data.X[rows], given=data.X[rows], groups=replace(data.groups, codes=data.groups.codes[rows])
        )

    def stored(self, candidate, controlled):
        return super().stored(candidate, controlled) | {"copies": candidate}
