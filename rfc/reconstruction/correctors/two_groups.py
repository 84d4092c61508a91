"""The exact correction for two groups, with no solver.

Only two counts matter: a and b, the size of group 1 among the positive and among the negative predictions. The cost is
convex in each, and for each a the allowed b form an interval. So one clamp for each a finds the optimum.
"""

import math
from fractions import Fraction

import numpy as np

from rfc.reconstruction.constraints import allowed_rates, at_most


def correct_stratum(guess: np.ndarray, confidence: np.ndarray, positive: np.ndarray, tolerance: Fraction) -> np.ndarray:
    """The corrected guess. The arrays `guess` and `positive` are boolean, and a correction must exist."""
    sides = _Side(guess, confidence, positive), _Side(guess, confidence, ~positive)
    # The constraint reads the same with the two predictions swapped, so the rarer one is enumerated.
    few, many = sorted(sides, key=lambda side: side.size)
    low, high = _allowed(few.size, many.size, tolerance)
    a = np.flatnonzero(low <= high)
    b = np.clip(many.start, low[a], high[a])
    costs = few.costs[a] + many.costs[b]
    cheapest = np.flatnonzero(costs == costs.min())
    best = cheapest[(np.abs(a[cheapest] - few.start) + np.abs(b[cheapest] - many.start)).argmin()]  # fewest changes
    corrected = guess.copy()
    for side, count in ((few, a[best]), (many, b[best])):
        corrected[side.flips(count)] = count > side.start
    return corrected


class _Side:
    """The rows with one prediction, and the cost of giving group 1 any number of them."""

    def __init__(self, guess: np.ndarray, confidence: np.ndarray, member: np.ndarray) -> None:
        self._confidence = confidence
        self._rows = [np.flatnonzero(member & ~guess), np.flatnonzero(member & guess)]
        self._sorted = [np.sort(confidence.take(rows)) for rows in self._rows]
        self.start, self.size = len(self._rows[1]), sum(map(len, self._rows))
        self.costs = np.concatenate([self._sorted[1].cumsum()[::-1], [0], self._sorted[0].cumsum()])

    def flips(self, count: int) -> np.ndarray:
        """The cheapest rows to change, and of equal ones the first."""
        source, needed = int(count < self.start), abs(count - self.start)
        rows = self._rows[source]
        if not needed:
            return rows[:0]
        values, last = self._confidence.take(rows), self._sorted[source][needed - 1]
        below = np.flatnonzero(values < last)
        return rows[np.r_[below, np.flatnonzero(values == last)[: needed - len(below)]]]


def _allowed(n_few: int, n_many: int, tolerance: Fraction) -> tuple[np.ndarray, np.ndarray]:
    """For each a from 0 to `n_few`, the least and the most b."""
    low_rate, high_rate = allowed_rates(n_few, n_few + n_many, tolerance)
    a = np.arange(n_few + 1)
    # For a group to be fair and not empty by itself, where it has a of the rarer rows:
    least = -_floor_of_multiples(a, 1 - 1 / high_rate) if high_rate else np.zeros_like(a)
    most = _floor_of_multiples(a, 1 / low_rate - 1) if low_rate else np.full_like(a, n_many)
    least[0] = 1
    # Group 0 has all the other rows.
    return np.maximum(least, n_many - most[::-1]), np.minimum(most, n_many - least[::-1])


def _floor_of_multiples(counts: np.ndarray, ratio: Fraction) -> np.ndarray:
    """Exactly, and without overflow. `counts` runs from 0 up."""
    whole = math.floor(ratio)
    rest = at_most(ratio - whole, max(len(counts) - 1, 1))
    return counts * whole + counts * rest.numerator // rest.denominator
