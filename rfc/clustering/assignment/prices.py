"""Approximate prices, by Newton steps on the softmin-smoothed dual of the fair assignment."""

import math
from collections.abc import Iterator

import numpy as np

from rfc._util import stages
from rfc.clustering.assignment import softmin
from rfc.clustering.assignment.newton import projected_step

_HOT, _WARM, _COLDEST = 0.3, 0.005, 1e-6  # temperatures, as shares of the cost spread
_COOLING = 4.0
_MAX_STEPS = 30
_MAX_HEATING = 16  # steps of cooling undone
_SPREAD_ROWS = 1_000
_NOBODY = 1e-3  # rows
_SAMPLE_ROWS = 50_000


def share_constraints(sizes: np.ndarray, delta: float) -> np.ndarray:
    """A matrix A, shape (n_constraints, n_groups), such that a cluster is fair if ``A @ its counts >= 0``.

    A group with overall share r must make up between r (1 - delta) and r / (1 - delta) of the cluster.
    """
    shares = sizes / sizes.sum()
    low, high = shares * (1 - delta), shares / (1 - delta)
    low = np.maximum(low, 1 - (high.sum() - high))
    # An upper bound that the others' lower bounds imply is left out, as both are for two groups.
    binding = high < 1 - (low.sum() - low) - 1e-12
    unit = np.eye(len(sizes))
    return np.vstack([unit - low[:, None], (high[:, None] - unit)[binding]])


def sample_by_group(groups: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
    """Rows that stand in for large data, and how many rows each stands for, by group. Small groups stay whole."""
    sizes = np.bincount(groups)
    if len(groups) <= 2 * _SAMPLE_ROWS:
        return slice(None), np.ones(len(sizes))
    rng, taken = np.random.default_rng(0), np.minimum(sizes, _SAMPLE_ROWS // len(sizes) + 1)
    rows = [rng.choice(np.flatnonzero(groups == g), size, replace=False) for g, size in enumerate(taken)]
    return np.sort(np.concatenate(rows)), sizes / taken


class Dual:
    """One query's dual problem, and the point that the search for its optimum has reached.

    `costs` has shape (n_rows, k) and is infinite where a row may not go. `weights` says, by group, how many rows
    each row stands for. It starts from no prices, and cools until they are a good guide. With `floors`, a
    cluster must have ``constraints @ its counts >= floors``. An `order` that has alike rows together saves time.
    """

    precise_to = 0.1  # rows

    def __init__(
        self,
        costs: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
        constraints: np.ndarray,
        floors: np.ndarray | None = None,
        order: np.ndarray | None = None,
    ) -> None:
        self.constraints = np.ascontiguousarray(constraints, float)
        self.floors = np.zeros(len(constraints)) if floors is None else floors
        self.multipliers = np.zeros((costs.shape[1], len(constraints)))  # never negative
        self.value = 0.0
        self._doubt = 0.0  # about how many rows the smoothing splits between clusters
        some = costs[:: len(costs) // _SPREAD_ROWS + 1]
        gaps = some - some.min(axis=1, keepdims=True)
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        self.spread = float(np.median(gaps)) if gaps.size else 1.0
        self.temperature = _HOT * self.spread
        self.use_rows(costs, groups, weights, order)
        while self.temperature > _WARM * self.spread:
            self.temperature /= _COOLING
            self._ascend(np.inf)

    def use_rows(
        self, costs: np.ndarray, groups: np.ndarray, weights: np.ndarray, order: np.ndarray | None = None
    ) -> None:
        """Carry the prices over to other rows, such as all of them after a sample."""
        self.groups, self.weights = groups, weights.astype(float)
        self._blocks = softmin.Blocks.of(groups, len(weights), costs.shape[1], order)
        self.use_costs(costs)

    def use_costs(self, costs: np.ndarray, precision: float = np.inf) -> None:
        """Carry the prices over to new costs for the same rows. `value` is then right to about `precision`."""
        self.costs = np.asfortranarray(costs, float)
        softmin.fill(self.costs.T, *self._blocks)
        self._ascend(precision)

    @property
    def prices(self) -> np.ndarray:
        return prices_of(self.multipliers, self.constraints)

    def sharpen(self) -> None:
        """Cool until few rows are in doubt, or until those that are must be ties."""
        first = self._doubt
        while self._doubt > self.multipliers.size and self.temperature > _COLDEST * self.spread:
            before = self._doubt
            stages.report("settling who goes where", math.log(first / before), math.log(first / self.multipliers.size))
            self.temperature /= _COOLING
            self._ascend(np.inf)
            if self._doubt > 0.8 * before:
                break
        self._ascend(self.temperature / 10)

    def _ascend(self, precision: float) -> None:
        """Optimise the prices at the current temperature.

        Newton steps are about as long as the temperature. So where prices have far to go, as they do beside
        an outlier, it is raised until they arrive, and then lowered again.
        """
        heated = 0
        while not self._newton(precision) and heated < _MAX_HEATING:
            precision = min(precision, self.temperature / 10)  # far away, a small step is no sign of having arrived
            self.temperature *= _COOLING**2
            heated += 2
        for _ in range(heated):
            self.temperature /= _COOLING
            self._newton(precision)

    def _newton(self, precision: float) -> bool:
        """Damped, projected steps, until one promises less than `precision`. False if they ran out first."""
        self.value, violation, covariances, self._doubt = self._evaluate(self.multipliers)
        reach = 4 * self.temperature  # about the longest step that the quadratic model is trusted for
        for _ in range(_MAX_STEPS):
            step, promised, worst = projected_step(
                self.multipliers, violation, self.constraints, covariances, self.temperature, reach
            )
            if worst <= self.precise_to:
                return True
            moved, length = self.multipliers + step, np.abs(step).max()
            if 0 < promised < precision and length < min(reach / 2, 2 * self.temperature):
                self.multipliers, self.value = moved, self.value + promised  # too small to need checking
                return True
            there = self._evaluate(moved)
            gain = there[0] - self.value
            if gain > 0:
                self.multipliers = moved
                self.value, violation, covariances, self._doubt = there
            if gain <= max(promised / 4, 0):
                reach = min(reach, length or reach) / 4
            elif gain > promised * 0.6:
                reach *= 4
        return False

    def _evaluate(self, multipliers: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
        """The smoothed value, its gradient, the covariances that its Hessian is made of, and the rows in doubt."""
        A = self.constraints
        value, counts, covariances, doubt = softmin.moments(
            self.weights, prices_of(multipliers, A), self.temperature, *self._blocks
        )
        return value + (multipliers @ self.floors).sum(), self.floors - counts.T @ A.T, covariances, doubt

    def soft_means(self, X: np.ndarray, near: softmin.Members | None = None) -> Iterator[np.ndarray]:
        """The clusters' means under the smoothed assignment, as it stands each time, while the rows stay the same.

        An empty cluster gets the mean of all rows. Clusters that are `near` these only save time.
        """
        blocks, k = self._blocks, len(self.multipliers)
        near = near or softmin.Members.nobody(X, k)
        held = softmin.held_by(near.labels, blocks.sizes, blocks.rows, k)
        sums, sizes = near.sums.copy(), near.sizes.copy()
        while True:
            softmin.update_sums(self.weights, self.prices, self.temperature, X, held, sums, sizes, *blocks)
            empty = sizes < _NOBODY
            if empty.any():
                yield np.where(empty[:, None], sums.sum(axis=0) / sizes.sum(), sums / sizes.clip(_NOBODY)[:, None])
            else:
                yield sums / sizes[:, None]


def prices_of(multipliers: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """What a row of each group pays on top of its cost in each cluster, shape (n_groups, k)."""
    return -(constraints.T @ multipliers.T)
