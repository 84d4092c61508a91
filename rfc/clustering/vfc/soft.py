"""The objective over soft assignments, smoothed by a temperature times their entropy.

Each iteration minimises a convex bound on it. There, a row's assignment is the softmax of its negated squared distances
and its group's price in each cluster, and the prices are the bound's gradient. A few Newton steps find them.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rfc._util import stages
from rfc.clustering.geometry import nearest_centres
from rfc.clustering.kmeans import View
from rfc.clustering.vfc.penalty import Bound, Penalty

_SAMPLE_ROWS, _CELL_ROWS = 6_000, 100  # about the size of a sample, and the least that it takes of a cell
_DOUBT = 0.1  # it cools until two draws from a row's assignment differ at most this often
_COOLING, _COLDEST = 3, 1e-6  # the last is a share of the first temperature
_MOMENTUM = 0.9  # a bound holds the sizes back, so the next one touches the penalty where they are heading
_PRECISION = 1e-3  # prices are good enough once a step would gain under this many temperatures for each row
_MAX_STEPS, _MAX_HALVINGS = 12, 10
_LONGEST_STEP = 10  # in temperatures
_DAMPING = 0.01  # a step assumes that at least this share of each count responds to its price
_LEAST_EXPONENT = -60  # far smaller shares would slow the arithmetic


class Assignment(NamedTuple):
    prices: np.ndarray  # shape (n_clusters, n_groups)
    shares: np.ndarray  # of each row, shape (n_clusters, n_rows)
    counts: np.ndarray  # shape (n_clusters, n_groups)
    value: float  # of the smoothed objective


class Smoothed(NamedTuple):
    """The problem for fixed centres. The rows are sorted by group."""

    costs: np.ndarray  # shape (n_clusters, n_rows)
    blocks: list[slice]  # each group's rows
    weights: np.ndarray  # how many rows of the data each one stands for
    bound: Bound
    temperature: float

    def assign(self, prices: np.ndarray) -> Assignment:
        shares, counts, value = np.empty_like(self.costs), np.empty_like(prices), 0.0
        for group, rows in enumerate(self.blocks):
            own = np.add(self.costs[:, rows], prices[:, [group]], out=shares[:, rows])
            least = own.min(axis=0)
            own -= least
            own *= -1 / self.temperature
            np.exp(np.maximum(own, _LEAST_EXPONENT, out=own), out=own)
            totals = own.sum(axis=0)
            own /= totals
            counts[:, group] = own @ self.weights[rows]
            value += (least - self.temperature * np.log(totals)) @ self.weights[rows]
        return Assignment(prices, shares, counts, value - (prices * counts).sum() + self.bound.value(counts))

    def solve(self, prices: np.ndarray) -> tuple[Assignment, bool]:
        """The best assignment that it reached from these prices, and whether that is the minimum."""
        now = self.assign(prices)
        for _ in range(_MAX_STEPS):
            step, gain = self._newton(now)
            if gain <= _PRECISION * self.temperature * now.counts.sum():
                return now, True
            step /= np.maximum(1, np.abs(step).max(axis=0) / (_LONGEST_STEP * self.temperature))
            tries = (self.assign(now.prices + step / 2**halvings) for halvings in range(_MAX_HALVINGS))
            better = next((each for each in tries if each.value < now.value), None)
            if better is None:
                break
            now = better
        return now, False

    def _newton(self, now: Assignment) -> tuple[np.ndarray, float]:
        """The step that would make the prices equal the gradient, and the rate at which it lowers the value."""
        gradient, curvature = self.bound.derivatives(now.counts)
        held, identity = (now.counts + self.bound.penalty.padding).T, np.eye(len(gradient))
        mix = held / held.sum(axis=1, keepdims=True)
        # For each group, how many rows two clusters share, and so how its counts fall as its prices rise.
        shared = np.array([(now.shares[:, rows] * self.weights[rows]) @ now.shares[:, rows].T for rows in self.blocks])
        shared = (shared + _DAMPING * held[..., None] * mix[:, None]) * (1 - identity)
        response = (identity * shared.sum(axis=2, keepdims=True) - shared) / self.temperature
        # Only the differences between a group's prices matter. Pinning their mean keeps the system well posed.
        stiffness = curvature.T[..., None] * response
        pin = stiffness.diagonal(axis1=1, axis2=2).min(axis=1)[:, None, None] * mix[:, None]
        residual = (gradient - now.prices).T[..., None]
        step = np.linalg.solve(identity + stiffness + pin, residual)
        step -= mix[:, None] @ step
        return step[..., 0].T, float(np.vdot(residual, response @ step))


def anneal(
    view: View, groups: np.ndarray, centres: np.ndarray, penalty: Penalty, max_iter: int, tol: float
) -> tuple[np.ndarray, int]:
    """Each row's likeliest cluster, and the number of centre updates. Large data is sampled.

    The centres move only while the assignment is nearly hard, because a soft one would draw them together.
    """
    labels, k, n_groups = nearest_centres(view.costs(centres).T), len(centres), len(penalty.shares)
    rows, weights = _sample(groups.astype(np.intp) * k + labels)
    sample = view.subset(rows)
    blocks = [slice(*ends) for ends in pairwise([0, *np.bincount(groups[rows]).cumsum()])]
    costs, prices = sample.costs(centres).T, np.zeros((k, n_groups))
    sizes = np.bincount(labels, minlength=k)[:, None].clip(n_groups)
    temperature = hottest = float((costs - costs.min(axis=0)).mean(axis=0) @ weights) / len(groups)
    bound, n_iter, cooling = Bound(penalty, sizes), 0, True
    while temperature > 0 and n_iter < max_iter:
        found, solved = Smoothed(costs, blocks, weights, bound, temperature).solve(prices)
        if not (solved or cooling) and temperature < hottest:
            temperature *= _COOLING**2
            continue
        prices, shares, counts, _ = found
        cooling = temperature > _COLDEST * hottest and np.vdot(shares, shares) < (1 - _DOUBT) * len(rows)
        if cooling:
            temperature /= _COOLING
            continue
        shares *= weights
        held, before = counts.sum(axis=1, keepdims=True), centres
        centres, n_iter = np.where(held > 0.5, shares @ sample.X / held, centres), n_iter + 1
        costs, gain = sample.costs(centres).T, (held * (centres - before) ** 2).sum()
        sizes, growth = held.clip(n_groups), held.clip(n_groups) / sizes
        if gain + penalty.weight * (np.log(growth) ** 2).sum() <= tol * np.vdot(shares, costs):
            break
        bound = Bound(penalty, sizes * growth.clip(0.5, 2) ** _MOMENTUM)
        temperature = max(temperature, gain / len(groups))  # the prices are out of date by about that much
        stages.report("moving centres", n_iter, max_iter)
    return nearest_centres(view.costs(centres).T + prices.take(groups, axis=1)), n_iter


def _sample(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows in the order of their cells, and how many each stands for. Small cells stay whole, outliers among them."""
    sizes, shuffled = np.bincount(cells), np.random.default_rng(0).permutation(len(cells))
    taken = np.minimum(sizes, np.maximum(_CELL_ROWS, sizes * _SAMPLE_ROWS // len(cells)))
    order = shuffled[np.argsort(cells[shuffled].astype(np.min_scalar_type(len(sizes))), kind="stable")]
    rows = order[np.arange(len(cells)) < np.repeat(sizes.cumsum() - sizes + taken, sizes)]
    return rows, sizes[cells[rows]] / taken[cells[rows]]
