"""A coarse summary of a column, and whether a new batch is far from it.

Far means that some share of the rows differs by a wide margin, and by more than chance explains.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import FiniteFloat, NonNegativeInt

FALSE_ALARMS = 0.0005  # the chance, for all columns together, that a batch from the fitted population is called far
_MARGIN = 0.2
_MARGIN_OF_THE_UNSEEN = 0.1
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_BEYOND = 10  # times the greatest size, or that part of the least


@dataclass(frozen=True)
class Spread:
    """How a column's numbers were spread. It holds no individual's value.

    Attributes
    ----------
    edges
        Round numbers, each between two neighbouring values.
    counts
        The rows below, between and above the edges. Gaps and zeros are counted apart.
    least, most
        The sizes, without sign, to one digit. `least` is 0 if the column has both signs.
    """

    edges: tuple[FiniteFloat, ...]
    counts: tuple[NonNegativeInt, ...]
    gaps: NonNegativeInt
    zeros: NonNegativeInt
    least: FiniteFloat
    most: FiniteFloat

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.edges) + 1 or list(self.edges) != sorted(self.edges) or not self.rows:
            raise ValueError("a column's summary does not add up")

    @classmethod
    def of(cls, numbers: np.ndarray) -> Self:
        values, gaps, zeros = _sorted(numbers)
        if not len(values):
            return cls((), (0,), gaps, zeros, 0, 0)
        edges = _edges(values)
        first, last = float(values[0]), float(values[-1])
        least, most = sorted([abs(first), abs(last)])
        if first < 0 < last:
            least = 0
        counts = [end - start for start, end in pairwise([0, *values.searchsorted(edges).tolist(), len(values)])]
        return cls(edges, tuple(counts), gaps, zeros, float(f"{least:.1g}"), float(f"{most:.1g}"))

    @property
    def rows(self) -> int:
        return sum(self.counts) + self.gaps + self.zeros

    def spans(self, numbers: np.ndarray) -> bool:
        """Whether the middle one of them is of a size that the fit had."""
        return bool(self.least / 2 <= np.nanmedian(np.abs(numbers[numbers != 0])) <= 2 * self.most)

    def change(self, numbers: np.ndarray, chance: float) -> str | None:
        """How they are far from the fit, if they are. With that `chance`, it says so of the fitted population."""
        values, gaps, zeros = _sorted(numbers)
        rows, stated = len(numbers), sum(self.counts)
        chance /= len(self.edges) + 5
        for what, now, then in [("are empty", gaps, self.gaps), ("are 0", zeros, self.zeros)]:
            if _differ(now, rows, then, self.rows, _MARGIN, chance):
                return f"{now / rows:.0%} of its rows {what}, against {then / self.rows:.0%} in the fit"
        if not (stated and len(values)):
            return None
        low, high = self.least / _BEYOND, self.most * _BEYOND
        unseen = {
            f"below {low:,.6g} in size": np.abs(values) < low,
            f"above {high:,.6g} in size": np.abs(values) > high,
        }
        if self.least and self.edges:  # as a code for a gap may be, such as -999
            unseen["negative" if self.edges[0] > 0 else "positive"] = values * self.edges[0] < 0
        for what, beyond in unseen.items():
            # Even one row shows a change of unit, if it is all that there is.
            if 2 * beyond.sum() > rows or _differ(beyond.sum(), len(values), 0, stated, _MARGIN_OF_THE_UNSEEN, chance):
                return f"{beyond.mean():.0%} of its values are {what}, against none in the fit"
        below, below_then = np.searchsorted(values, self.edges), np.cumsum(self.counts[:-1])
        far = _differ(below, len(values), below_then, stated, _MARGIN, chance)
        if not far.any():
            return None
        shares, fitted = below / len(values), below_then / stated
        at = np.argmax(np.where(far, np.abs(shares - fitted), 0))
        return f"{shares[at]:.0%} of its values are below {self.edges[at]:,.10g}, against {fitted[at]:.0%} in the fit"


def change_of_shares(names: list[str], now: np.ndarray, then: np.ndarray, chance: float) -> str | None:
    """For categories. `then` has the fit's rows of each, and `now` the batch's, followed by those that are new."""
    rows, fitted = int(now.sum()), int(then.sum())
    chance /= len(now)
    # A new category is about as likely as one that the fit met only once.
    if _differ(now[-1], rows, np.sum(then == 1), fitted, _MARGIN_OF_THE_UNSEEN, chance) and now[-1]:
        return f"{now[-1] / rows:.0%} of its rows are of categories that the fit did not have"
    far = _differ(now[:-1], rows, then, fitted, _MARGIN, chance)
    if not far.any():
        return None
    at = np.argmax(np.where(far, np.abs(now[:-1] / rows - then / fitted), 0))
    return f"{now[at] / rows:.0%} of its rows are {names[at]}, against {then[at] / fitted:.0%} in the fit"


def _differ(now: ArrayLike, rows: int, then: ArrayLike, fitted: int, margin: float, chance: float) -> np.ndarray:
    """Fisher's exact test of `now` in `rows` against `then` in `fitted`.

    The fit gets one more row, on the batch's side, since an edge was itself chosen from the fit.
    """
    now, then = np.asarray(now), np.asarray(then)
    excess = now / rows - then / fitted
    wide = np.abs(excess) >= margin
    if not wide.any():
        return wide
    from scipy.stats import hypergeom

    everyone = rows + fitted + 1
    more, fewer = hypergeom.sf(now - 1, everyone, now + then + 1, rows), hypergeom.cdf(now, everyone, now + then, rows)
    return wide & (np.where(excess > 0, more, fewer) < chance / 2)


def _sorted(numbers: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The values other than gaps and zeros, and how many there are of those."""
    gaps, zeros = np.isnan(numbers), numbers == 0
    return np.sort(numbers[~(gaps | zeros)]), int(np.count_nonzero(gaps)), int(np.count_nonzero(zeros))


def _edges(values: np.ndarray) -> tuple[float, ...]:
    chosen = values[(_QUANTILES * len(values)).astype(int)]
    after = values.searchsorted(chosen, side="right")
    places = np.where(after < len(values), after, values.searchsorted(chosen))
    edges = []
    for place in sorted(set(places.tolist()) - {0}):
        low, high = float(values[place - 1]), float(values[place])
        edges.append(round((low + high) / 2, 1 - math.floor(math.log10(high - low))))
    return tuple(edges)
