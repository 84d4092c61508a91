"""Means over trial seeds, with t intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def within(self, least: float, most: float) -> "Estimate":
        """The interval without values that the score cannot take."""
        return Estimate(self.mean, *np.clip([self.low, self.high], least, most).tolist())

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


def with_ends(*names: str) -> list[str]:
    """The columns of these estimates."""
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def estimate(values: ArrayLike, tries: int = 1) -> Estimate:
    """The mean of one value per seed, with a 95% interval that is widened for picking the worst of `tries`.

    The widening is Bonferroni's. Undefined values are left out, and one seed gives no interval. Where some values are
    infinite, so is that end of the interval; the other end counts them as the most extreme finite value.
    """
    values = np.asarray(values, float)
    values = values[~np.isnan(values)]
    finite = values[np.isfinite(values)]
    below, above = bool((values == -math.inf).any()), bool((values == math.inf).any())
    if not values.size or (below and above):
        return Estimate(math.nan, -math.inf if below else math.nan, math.inf if above else math.nan)
    mean = float(values.mean())
    if values.size < 2:
        return Estimate(mean, math.nan, math.nan)
    if not finite.size:
        return Estimate(mean, mean, mean)
    values = values.clip(finite.min(), finite.max())
    quantile = stdtrit(values.size - 1, 1 - (1 - CONFIDENCE) / (2 * tries))
    half = float(quantile * values.std(ddof=1) / math.sqrt(values.size))
    centre = float(values.mean())
    return Estimate(mean, -math.inf if below else centre - half, math.inf if above else centre + half)
