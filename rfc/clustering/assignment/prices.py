"""Approximate prices, by Newton steps on the softmin-smoothed dual of the fair assignment."""

from collections.abc import Iterator

import numpy as np

_HOT, _WARM, _COLDEST = 0.3, 0.005, 1e-6  # temperatures, as shares of the cost spread
_COOLING = 4.0
_MAX_STEPS = 30
_MAX_HEATING = 16  # steps of cooling undone
_LEAST_EXPONENT = -30.0  # as good as no share at all, and underflow is slow
_BLOCK_CELLS = 40_000  # a block of costs stays in cache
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
    cluster must have ``constraints @ its counts >= floors``.
    """

    def __init__(
        self,
        costs: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
        constraints: np.ndarray,
        floors: np.ndarray | None = None,
    ) -> None:
        self.constraints = constraints
        self.floors = np.zeros(len(constraints)) if floors is None else floors
        self.multipliers = np.zeros((costs.shape[1], len(constraints)))  # never negative
        self.value = 0.0
        self._doubt = 0.0  # about how many rows the smoothing splits between clusters
        gaps = costs - costs.min(axis=1, keepdims=True)
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        self.spread = float(np.median(gaps)) if gaps.size else 1.0
        self.temperature = _HOT * self.spread
        self.use_rows(costs, groups, weights)
        while self.temperature > _WARM * self.spread:
            self.temperature /= _COOLING
            self._ascend(np.inf)

    def use_rows(self, costs: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> None:
        """Carry the prices over to other rows, such as all of them after a sample."""
        self.groups, self.weights = groups, weights
        step = max(_BLOCK_CELLS // costs.shape[1], 1)
        members = (np.flatnonzero(groups == group) for group in range(len(weights)))
        self._blocks = [
            (group, rows[start : start + step])
            for group, rows in enumerate(members)
            for start in range(0, len(rows), step)
        ]
        self.use_costs(costs)

    def use_costs(self, costs: np.ndarray, precision: float = np.inf) -> None:
        """Carry the prices over to new costs for the same rows. `value` is then right to about `precision`."""
        self.costs = costs
        self._block_costs = [np.ascontiguousarray(costs.take(rows, axis=0).T) for _, rows in self._blocks]
        self._ascend(precision)

    @property
    def prices(self) -> np.ndarray:
        return prices_of(self.multipliers, self.constraints)

    def sharpen(self) -> None:
        """Cool until few rows are in doubt, or until those that are must be ties."""
        while self._doubt > self.multipliers.size and self.temperature > _COLDEST * self.spread:
            before = self._doubt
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
        self.value, violation, curvature, self._doubt = self._evaluate(self.multipliers)
        reach = 4 * self.temperature  # about the longest step that the quadratic model is trusted for
        for _ in range(_MAX_STEPS):
            flat = self.multipliers.ravel()
            free = (flat > 0) | (violation > 0)
            worst = np.abs(violation[free]).max(initial=0)
            if worst <= 0.1:  # rows
                return True
            step = _projected_step(flat, violation, curvature, free, worst / reach)
            moved = (flat + step).reshape(self.multipliers.shape)
            promised = step @ (violation - curvature @ step / 2)
            if 0 < promised < precision and np.abs(step).max() < min(reach / 2, 2 * self.temperature):
                self.multipliers, self.value = moved, self.value + promised  # too small to need checking
                return True
            there = self._evaluate(moved)
            gain = there[0] - self.value
            if gain > 0:
                self.multipliers = moved
                self.value, violation, curvature, self._doubt = there
            if gain <= max(promised / 4, 0):
                reach = min(reach, np.abs(step).max() or reach) / 4
            elif gain > promised * 0.6:
                reach *= 4
        return False

    def _softmins(self, multipliers: np.ndarray) -> Iterator[tuple[int, np.ndarray, float, np.ndarray]]:
        """For each block: its group, its rows, their summed softmin, and their shares, shape (k, len(rows))."""
        prices = prices_of(multipliers, self.constraints)
        for (group, rows), costs in zip(self._blocks, self._block_costs, strict=True):
            priced = costs + prices[group][:, None]
            least = priced.min(axis=0)
            priced -= least
            priced *= -1 / self.temperature
            # Only differences are left, so single precision is enough, and it is several times faster.
            shares = np.maximum(priced, _LEAST_EXPONENT, out=priced).astype(np.float32)
            totals = np.exp(shares, out=shares).sum(axis=0)
            shares *= 1 / totals
            yield group, rows, least.sum() - self.temperature * np.log(totals).sum(dtype=float), shares

    def _evaluate(self, multipliers: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
        """The smoothed value, its gradient, its negated Hessian, and the rows in doubt."""
        A, k = self.constraints, len(multipliers)
        value, products = (multipliers @ self.floors).sum(), np.zeros((len(self.weights), k, k))
        for group, _, softmin, shares in self._softmins(multipliers):
            value += self.weights[group] * softmin
            products[group] += self.weights[group] * (shares @ shares.T)
        counts = products.sum(axis=2)
        hessians = counts[:, :, None] * np.eye(k) - products
        curvature = hessians.reshape(len(counts), -1).T @ (A.T[:, :, None] * A.T[:, None, :]).reshape(len(counts), -1)
        curvature = curvature.reshape(k, k, len(A), len(A)).transpose(0, 2, 1, 3).reshape(k * len(A), -1)
        return value, (self.floors - (A @ counts).T).ravel(), curvature / self.temperature, np.einsum("gcc->", hessians)

    def soft_means(self, X: np.ndarray) -> np.ndarray:
        """The clusters' means under the smoothed assignment. An empty cluster gets the mean of all rows."""
        members = np.empty(self.costs.shape)
        for group, rows, _, shares in self._softmins(self.multipliers):
            members[rows] = shares.T * self.weights[group]
        return members.T @ X / (np.ones(len(X)) @ members)[:, None]


def prices_of(multipliers: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """What a row of each group pays on top of its cost in each cluster, shape (n_groups, k)."""
    return np.ascontiguousarray(-(multipliers @ constraints).T)


def _projected_step(
    point: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, free: np.ndarray, damping: float
) -> np.ndarray:
    """A Newton step over the free entries. Those that it would make negative stop at 0, and it is redone."""
    step, free = np.zeros(len(point)), np.flatnonzero(free)
    while free.size:
        lines = curvature[free]
        system = lines[:, free]
        system.flat[:: free.size + 1] += damping + 1e-12 * system.max()
        proposal = np.linalg.solve(system, gradient[free] - lines @ step)
        blocked = point[free] + proposal < 0
        if not blocked.any():
            step[free] = proposal
            break
        step[free[blocked]] = -point[free[blocked]]
        free = free[~blocked]
    return step
