"""For fixed clusters, the centres that minimise the largest of the groups' mean squared distances.

The problem is convex. Its dual is over weights for the groups that sum to 1: the centres that minimise the weighted
sum of the costs are weighted means, and the best weights make that least sum as large as it can be.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

_LEAST_WEIGHT = 1e-12  # so that a cluster of weightless groups still has a centre
_GAP = 1e-7  # the share of the largest cost by which it may exceed the optimum
_MAX_STEPS, _MAX_HALVINGS = 100, 30


class Weighted(NamedTuple):
    """The best centres for some weights."""

    weights: np.ndarray  # shape (n_groups,)
    centres: np.ndarray  # shape (n_occupied, n_features)
    costs: np.ndarray  # shape (n_groups,)

    def barrier(self, strength: float) -> float:
        return float(self.weights @ self.costs + strength * np.log(self.weights).sum())


class GroupCosts(NamedTuple):
    """Each group's mean squared distance, as a function of the occupied clusters' centres."""

    shares: np.ndarray  # of each group's rows that each cluster holds, shape (n_occupied, n_groups)
    means: np.ndarray  # of those rows, shape (n_occupied, n_groups, n_features)
    spreads: np.ndarray  # each group's mean squared distance to those means, shape (n_groups,)

    @classmethod
    def of(cls, counts: np.ndarray, sums: np.ndarray, norms: np.ndarray) -> Self:
        """From the number and the sum of the rows in each cluster and group, and each group's mean squared norm."""
        occupied = counts.any(axis=1)
        shares, means = counts[occupied] / counts.sum(axis=0), sums[occupied] / counts[occupied, :, None].clip(1)
        return cls(shares, means, (norms - np.einsum("cg,cgf,cgf->g", shares, means, means)).clip(0))

    def weighted(self, weights: np.ndarray) -> Weighted:
        pulls = self.shares * weights
        centres = (pulls / pulls.sum(axis=1, keepdims=True))[:, None] @ self.means
        offsets = self.means - centres
        return Weighted(
            weights, centres[:, 0], self.spreads + np.einsum("cg,cgf,cgf->g", self.shares, offsets, offsets)
        )

    def fairest(self) -> Weighted:
        return self._line_search() if len(self.spreads) == 2 else self._interior_point()

    def _line_search(self) -> Weighted:
        """A group's cost falls as its weight rises. The two costs meet, or the worse-off group gets all the weight."""

        def at(odds: float) -> Weighted:
            return self.weighted(1 / (1 + np.exp([-odds, odds])))

        def excess(odds: float) -> float:
            return float(np.subtract(*at(odds).costs))

        most = -np.log(_LEAST_WEIGHT)
        if excess(most) >= 0:
            return at(most)
        return at(-most if excess(-most) <= 0 else brentq(excess, -most, most, xtol=_GAP / 10, disp=False))

    def _interior_point(self) -> Weighted:
        """Each step multiplies the weights by Newton's factors. A fading barrier keeps them above 0."""
        n_groups = len(self.spreads)
        best = now = self.weighted(np.full(n_groups, 1 / n_groups))
        strength = np.inf
        for _ in range(_MAX_STEPS):
            gap = best.costs.max() - now.weights @ now.costs
            if gap <= _GAP * best.costs.max():
                break
            strength = min(strength, gap / (4 * n_groups))
            change = self._newton(now, strength)
            change *= 0.95 / max(0.95, -change.min())
            for halvings in range(_MAX_HALVINGS):
                weights = now.weights * (1 + change / 2**halvings)
                tried = self.weighted(weights / weights.sum())
                if tried.barrier(strength) > now.barrier(strength):
                    break
            else:
                break
            now, best = tried, min(best, tried, key=lambda each: each.costs.max())
        return best

    def _newton(self, now: Weighted, strength: float) -> np.ndarray:
        """The relative changes of the weights, which keep their sum."""
        pulls = self.shares * now.weights
        slopes = (self.means - now.centres[:, None]) * (pulls / np.sqrt(pulls.sum(axis=1, keepdims=True)))[..., None]
        curvature = 2 * np.tensordot(slopes, slopes, ([0, 2], [0, 2])) / strength + np.eye(len(now.weights))
        gradient = now.weights * (now.costs - now.weights @ now.costs) / strength + 1
        free, along = np.linalg.solve(curvature, np.column_stack([gradient, now.weights])).T
        return free - along * (now.weights @ free) / (now.weights @ along)
