"""Means over trial seeds, with t intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtr, stdtrit

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2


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
    values = _defined(values)
    below, above = bool((values == -math.inf).any()), bool((values == math.inf).any())
    if not values.size or (below and above):
        return Estimate(math.nan, -math.inf if below else math.nan, math.inf if above else math.nan)
    mean = float(values.mean())
    if values.size < 2:
        return Estimate(mean, math.nan, math.nan)
    if np.isinf(values).all():
        return Estimate(mean, mean, mean)
    centre, error = _centre_and_error(values)
    half = float(stdtrit(values.size - 1, 1 - TAIL / tries)) * error
    return Estimate(mean, -math.inf if below else centre - half, math.inf if above else centre + half)


def chance_of_fall(values: ArrayLike) -> float:
    """The one-sided p-value of a mean below 0. It is under `TAIL / tries` just where that interval lies below 0."""
    values = _defined(values)
    if values.size < 2 or (values == math.inf).any():
        return 1.0
    if np.isinf(values).all():
        return 0.0
    centre, error = _centre_and_error(values)
    return float(stdtr(values.size - 1, centre / error)) if error else float(centre >= 0)


def exact_share(hits: int, tries: int) -> Estimate:
    """The share of hits, with Clopper and Pearson's 95% interval."""
    return Estimate(hits / tries, least_share(hits, tries, TAIL), 1 - least_share(tries - hits, tries, TAIL))


def least_share(hits: float, tries: float, risk: float) -> float:
    """The exact lower limit on the chance of a hit. It is above the truth in at most this share of all runs."""
    return float(betaincinv(hits, tries - hits + 1, risk)) if hits else 0.0


def unseen_share(n_seeds: int) -> float:
    """The largest share of all seeds on which something could happen that these did not show, at 95% confidence."""
    return 1 - (1 - CONFIDENCE) ** (1 / n_seeds)


def _defined(values: ArrayLike) -> np.ndarray:
    values = np.asarray(values, float)
    return values[~np.isnan(values)]


def _centre_and_error(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    values = values.clip(finite.min(), finite.max())
    return float(values.mean()), float(values.std(ddof=1) / math.sqrt(values.size))
