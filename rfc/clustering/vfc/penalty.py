"""The fairness term, as a function of the rows in each cluster and group, shape (n_clusters, n_groups)."""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

_PADDING = 1e-6  # rows


class Penalty(NamedTuple):
    weight: float
    shares: np.ndarray  # of all rows, shape (n_groups,)

    @property
    def padding(self) -> np.ndarray:
        """What the solvers add to each cluster's counts, so that a missing group costs much, but not infinitely."""
        return _PADDING * self.shares

    def divergence(self, counts: np.ndarray) -> float:
        counts = counts[counts.any(axis=1)]
        return float(rel_entr(self.shares, counts / counts.sum(axis=1, keepdims=True)).sum())


class Bound(NamedTuple):
    """A convex bound on the penalty, up to a constant: each size's logarithm gives way to its tangent at `sizes`."""

    penalty: Penalty
    sizes: np.ndarray  # shape (n_clusters, 1)

    def value(self, counts: np.ndarray) -> float:
        weight, shares = self.penalty
        return weight * float((counts / self.sizes - shares * np.log(counts + self.penalty.padding)).sum())

    def derivatives(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the second, by each count."""
        (weight, shares), counts = self.penalty, counts + self.penalty.padding
        return weight * (1 / self.sizes - shares / counts), weight * shares / counts**2
