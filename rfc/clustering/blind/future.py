"""A lower bound on the balance of people yet to come, from the counts of rows that did not shape the rule."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, ndtri
from scipy.stats import binom

from rfc.clustering.quotas.guarantee import Guarantee
from rfc.metrics.certificate import Cells

USABLE = 2 / 3  # of the slack that equal clusters with equal shares have. The rest would be very dear
_RISK, _RISK_OF_LIARS = 0.045, 0.005  # that the counts mislead, and that more of the liars are held out
_GROWTH = 1.05 ** np.arange(1, 200)  # up to 16,000 times the rows


@dataclass(frozen=True, eq=False)
class Outlook:
    """The bound, from so many random `rows`. It allows for their liars, and any groups of those who gave none."""

    promise: Guarantee
    rows: int

    @cached_property
    def _risk(self) -> float:
        """Each cell's part of it. Of two groups, one fixes the other."""
        sizes = [len(each.names) for each in self.promise.kinds.each]
        return _RISK / (self.promise.k * sum(1 if size == 2 else size for size in sizes))

    @property
    def errors(self) -> float:
        """The standard errors by which a count may mislead."""
        return float(-ndtri(self._risk))

    @cached_property
    def in_reach(self) -> bool:
        """Whether there are rows enough for a real clustering's bound to reach the floor."""
        return self._reaches(1, self.liars)

    @cached_property
    def liars(self) -> int:
        """The most that are likely to be among those rows."""
        return self._among_them(self.promise.liars)

    def _among_them(self, liars: int) -> int:
        return int(binom.ppf(1 - _RISK_OF_LIARS, liars, self.rows / len(self.promise.kinds.codes)))

    def bound(self, table: np.ndarray) -> float:
        """For counts of shape (k, n_kinds)."""
        return self._bound(table, self.liars)

    def _bound(self, table: np.ndarray, liars: int) -> float:
        if len(table) == 1:
            return 1.0
        cells = [Cells(table @ each.members, table.sum(axis=1)) for each in self.promise.kinds.each]
        return min(_least(each, liars, self._risk) for each in cells if each.held.shape[1] > 1)

    def rows_needed(self, liars_grow: bool) -> int | None:
        """The size of a table like this one that would bring the floor in reach. None if it is, or none would."""
        if self.in_reach:
            return None

        def enough(growth: float) -> bool:
            return self._reaches(
                growth, self._among_them(round(self.promise.liars * growth)) if liars_grow else self.liars
            )

        place = bisect_left(_GROWTH, True, key=enough)
        return int(np.ceil(_GROWTH[place] * len(self.promise.kinds.codes))) if place < len(_GROWTH) else None

    def _reaches(self, growth: float, liars: int) -> bool:
        counts, k = self.promise.kinds.counts, self.promise.k
        even = np.tile(growth * self.rows * counts / counts.sum() / k, (k, 1))
        return self._bound(even, liars) >= 1 - USABLE * (1 - self.promise.floor)


def _least(cells: Cells, liars: float, risk: float) -> float:
    """A cell's balance follows from its group's shares inside the cluster and outside it, which are independent."""
    if cells.held.min() <= liars:
        return 0.0
    inside, total = cells.sizes[:, None], cells.sizes.sum()
    outside, weight = total - inside, betaincinv(inside, total - inside + 1, risk)
    thin, whole = cells.thinnest()
    lowest = _ratio_limit(thin, inside, whole - thin, outside, liars, risk)
    thick, whole = cells.thickest()
    highest_inverse = _ratio_limit(whole - thick, outside, thick, inside, liars, risk)
    under = lowest / (weight * lowest + 1 - weight)
    over = weight + (1 - weight) * highest_inverse
    return float(min(under.min(), over.min(), 1))


def _ratio_limit(
    some: np.ndarray, of: np.ndarray, others: np.ndarray, of_others: np.ndarray, liars: float, risk: float
) -> np.ndarray:
    """A lower limit of (some / of) / (others / of_others), whichever of the two counts the liars have made false.

    Each share's exact binomial limit gives its error, and the two add in squares (Zou and Donner, 2008).
    """
    limits = []
    for above, below in [(some - liars, others), (some, np.minimum(others + liars, of_others))]:
        low = betaincinv(above, of - above + 1, risk)
        high = np.where(below < of_others, betaincinv(below + 1, np.maximum(of_others - below, 1e-9), 1 - risk), 1)
        first, second = above / of, below / of_others
        limits.append(first / second * np.exp(-np.hypot(np.log(first / low), np.log(high / second))))
    return np.minimum(*limits)
