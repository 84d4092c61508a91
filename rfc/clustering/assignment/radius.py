"""The least radius within which a fair fractional assignment exists."""

import numpy as np
import pandas as pd

from rfc._util.compiled import kernel
from rfc.clustering.assignment.exact import MANY_RULES, TOLERANCE, Flow, Program
from rfc.clustering.assignment.prices import Dual
from rfc.clustering.geometry import unit_of

_DIVERGING = 100  # temperatures: multipliers above this are probably on their way to infinity
_ROUNDS = 12  # of Newton steps at one radius


def usable(distances: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The radius from which each row can join each cluster: that needs some row of every group within reach."""
    nearest = [distances[groups == group].min(axis=0) for group in range(groups.max() + 1)]
    return np.maximum(distances, np.max(nearest, axis=0))


def least_radius(
    distances: np.ndarray, groups: np.ndarray, constraints: np.ndarray, radius: float, rng: np.random.Generator
) -> tuple[float, Flow, np.ndarray]:
    """From a `radius` that is not too large to the least, an arbitrary fair flow within it, and each row's supply.

    `distances` runs from rows to centres, shape (n_rows, k).
    """
    while True:
        flow, supply_of_row = _least_violation(distances <= radius, groups, constraints, rng)
        if flow.violation <= TOLERANCE:
            return radius, flow, supply_of_row
        radius = _next_radius(*_savings(distances, groups, flow.prices, radius))


def _next_radius(total: float, radii: np.ndarray, savings: np.ndarray) -> float:
    """At any prices, a fair assignment pays at most 0 in total.

    So prices that rule out one radius also rule out every larger one at which the rows' cheapest choices sum to more.
    """
    order = np.argsort(radii)
    enough = int(np.searchsorted(savings[order].cumsum(), total * (1 - 1e-9) - TOLERANCE))
    return float(radii[order[min(enough, len(order) - 1)]])


class _Spreading(Dual):
    """The most even assignment that keeps the rules. If there is none, its prices rise until they prove that."""

    precise_to = 1e-3

    def _ascend(self, precision: float) -> None:
        """Only `go_on` takes steps."""

    def go_on(self) -> bool:
        if self.multipliers.max() > _DIVERGING * self.temperature:
            self.temperature /= 2  # which takes them twice as far
        return self._newton(0)


def lower_bound(distances: np.ndarray, groups: np.ndarray, constraints: np.ndarray) -> tuple[float, bool]:
    """A radius below which no assignment is fair, and whether it is probably the least that allows one.

    With many rules, a linear program without costs is so degenerate that smooth assignments settle this far sooner.
    """
    if distances.shape[1] * len(constraints) <= MANY_RULES:
        return float(distances.min(axis=1).max()), False  # every row needs some centre
    distances = usable(distances, groups)
    radius, weights = float(distances.min(axis=1).max()), np.ones(groups.max() + 1)
    while True:
        within = distances <= radius
        in_use, prices = within.any(axis=0), np.zeros((len(weights), distances.shape[1]))
        dual = _Spreading(np.where(within[:, in_use], 0, np.inf), groups, weights, constraints)
        for _ in range(_ROUNDS):
            if dual.go_on():
                return radius, True
            prices[:, in_use] = dual.prices / unit_of(dual.multipliers.max())
            found = _savings(distances, groups, prices, radius)
            if found[0] > TOLERANCE:
                radius = _next_radius(*found)
                break
        else:
            return radius, True


def _least_violation(
    reachable: np.ndarray, groups: np.ndarray, constraints: np.ndarray, rng: np.random.Generator
) -> tuple[Flow, np.ndarray]:
    """Rows of one group that reach the same centres are interchangeable, so they merge into one supply."""
    supply_of_row = groups
    for byte in np.packbits(reachable, axis=1).T:
        supply_of_row = pd.factorize(supply_of_row * 256 + byte)[0]
    sizes = np.bincount(supply_of_row)
    example = np.empty(len(sizes), np.intp)
    example[supply_of_row] = np.arange(len(groups))
    costs = np.where(reachable[example], 0, np.inf)
    home = (costs + rng.random(costs.shape)).argmin(axis=1)
    program = Program(costs, 1.0, groups[example], sizes.astype(float), constraints, home)
    return program.optimise(penalty=1.0), supply_of_row


@kernel()
def _savings(
    distances: np.ndarray, groups: np.ndarray, prices: np.ndarray, radius: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The least that the rows can pay within `radius`, then each radius at which one could pay less, and how much."""
    n, k = distances.shape
    radii, savings, count, total = np.empty(n * k), np.empty(n * k), 0, 0.0
    for i in range(n):
        paid, reach = np.inf, radius
        while reach < np.inf:
            least = np.inf
            for c in range(k):
                least = min(least, prices[groups[i], c] if distances[i, c] <= reach else np.inf)
            if paid == np.inf:
                total += least
            else:
                radii[count], savings[count] = reach, paid - least
                count += 1
            paid, reach = least, np.inf
            for c in range(k):
                reach = min(reach, distances[i, c] if prices[groups[i], c] < paid else np.inf)
    return total, radii[:count], savings[:count]
