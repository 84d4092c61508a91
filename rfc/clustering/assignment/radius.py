"""The least radius within which a fair fractional assignment exists."""

import numpy as np
import pandas as pd

from rfc.clustering.assignment.exact import TOLERANCE, Flow, Program
from rfc.clustering.compiled import kernel


def least_radius(
    distances: np.ndarray, groups: np.ndarray, constraints: np.ndarray, rng: np.random.Generator
) -> tuple[float, Flow, np.ndarray]:
    """The radius, an arbitrary fair flow of merged supplies within it, and each row's supply.

    `distances` runs from rows to centres, shape (n_rows, k).
    """
    radius = distances.min(axis=1).max()  # every row needs some centre
    while True:
        flow, supply_of_row = _least_violation(distances <= radius, groups, constraints, rng)
        if flow.violation <= TOLERANCE:
            return float(radius), flow, supply_of_row
        # At any prices, a fair assignment pays at most 0 in total. So these prices, which rule out this radius,
        # also rule out every larger one at which the rows' cheapest choices still sum to more.
        total, radii, savings = _savings(distances, groups, flow.prices, radius)
        order = np.argsort(radii)
        enough = np.searchsorted(savings[order].cumsum(), total * (1 - 1e-9) - TOLERANCE)
        radius = radii[order[min(enough, len(order) - 1)]]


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
    program = Program(costs, groups[example], sizes.astype(float), constraints, home, np.zeros(costs.shape, bool))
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
