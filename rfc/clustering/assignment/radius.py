"""The least radius within which a fair fractional assignment exists."""

from bisect import bisect_left
from functools import partial

import numba
import numpy as np
import pandas as pd

from rfc.clustering.assignment.exact import TOLERANCE, Flow, Program


class Radii:
    """Distances from rows to centres, shape (n_rows, k), and those of them that could be the answer."""

    def __init__(self, distances: np.ndarray) -> None:
        self.distances = distances
        # Every row needs some centre, and one cluster that holds all rows is always fair.
        least, most = distances.min(axis=1).max(), distances.max(axis=0).min()
        self._radii = np.sort(distances[(distances >= least) & (distances <= most)])

    def least_fair(
        self, groups: np.ndarray, constraints: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, Flow, np.ndarray]:
        """The radius, an arbitrary fair flow of merged supplies within it, and each row's supply."""
        at = 0
        while True:
            radius = self._radii[at]
            flow, supply_of_row = _least_violation(self.distances <= radius, groups, constraints, rng)
            if flow.violation <= TOLERANCE or at == len(self._radii) - 1:
                return float(radius), flow, supply_of_row
            # A fair assignment pays at most 0 at any prices. So these prices, which rule out this radius,
            # also rule out every larger one at which the rows' cheapest choices still sum to more.
            possible = partial(_affordable, self.distances, groups, flow.prices)
            at = bisect_left(self._radii, True, at + 1, len(self._radii) - 1, key=possible)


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
    program = Program(
        costs, groups[example], sizes.astype(float), constraints, home, np.zeros(costs.shape, bool)
    )
    return program.optimise(penalty=1.0), supply_of_row


@numba.njit(cache=True)
def _affordable(distances: np.ndarray, groups: np.ndarray, prices: np.ndarray, radius: float) -> bool:
    # Counting first keeps the sum exact enough for the tolerance at millions of rows.
    counts = np.zeros(prices.shape)
    for i in range(len(distances)):
        best, least = 0, np.inf
        for c in range(distances.shape[1]):
            price = prices[groups[i], c] if distances[i, c] <= radius else np.inf
            if price < least:
                best, least = c, price
        counts[groups[i], best] += 1
    return (counts * prices).sum() <= TOLERANCE
