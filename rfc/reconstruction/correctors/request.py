"""What every corrector takes and returns."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError
from rfc.reconstruction import constraints
from rfc.results.states import CorrectionStatus
from rfc.spec.names import CONSTRAINTS
from rfc.spec.values import listed, one_of

_PROVEN = 1e-9  # a relative gap that is rounding


@dataclass(frozen=True, eq=False)
class Correction:
    """What a corrector made of a guess.

    Attributes
    ----------
    groups : ndarray of shape (n_rows,)
        The corrected guess. It is the guess unchanged if the status is "infeasible" or "unknown".
    cost : float
        The summed confidence of the changed rows.
    status : str
        "optimal"; "feasible", if a cheaper correction may exist; "infeasible"; or "unknown", if the time ran out
        before any was found.
    gap : float
        The share of `cost` that a better correction could save at most. NaN if there is none.
    least_tolerance : float
        The least at which the fairness constraint can be met; infinite if there are too few rows.
    changed : int
        The number of changed rows.
    """

    groups: np.ndarray
    cost: float
    status: CorrectionStatus
    gap: float
    least_tolerance: float
    changed: int


@dataclass(frozen=True, eq=False)
class Request:
    guess: np.ndarray  # codes into `names`
    names: np.ndarray
    confidence: np.ndarray  # (n_rows,) or (n_rows, n_groups)
    predictions: np.ndarray
    strata: list[np.ndarray | slice]
    tolerance: Fraction

    @classmethod
    def checked(
        cls,
        guess: ArrayLike,
        confidence: ArrayLike,
        predictions: ArrayLike,
        labels: ArrayLike | None,
        metric: str,
        tolerance: float | Fraction,
        groups: Any,
    ) -> Self:
        checks.aligned(guess=guess, confidence=confidence, predictions=predictions, labels=labels)
        one_of(metric, CONSTRAINTS, "metric")
        codes, names = _encode(checks.column(guess, "guess"), groups)
        n_rows = len(codes)
        return cls(
            codes,
            names,
            _confidence(confidence, n_rows, len(names)),
            checks.binary(predictions, "predictions", n_rows),
            constraints.strata(metric, None if labels is None else checks.binary(labels, "labels", n_rows)),
            constraints.exact(tolerance),
        )

    def costs(self) -> np.ndarray:
        """Of putting each row in each group."""
        costs = np.array(
            np.broadcast_to(self.confidence.reshape(len(self.guess), -1), (len(self.guess), len(self.names)))
        )
        costs[np.arange(len(costs)), self.guess] = 0
        return costs

    def least_tolerance(self) -> Fraction | float:
        parts = [self.predictions[rows] for rows in self.strata]
        return max(
            constraints.least_tolerance(int(np.count_nonzero(part)), len(part), len(self.names)) for part in parts
        )

    def failed(self, status: CorrectionStatus) -> Correction:
        return Correction(
            self.names[self.guess], 0.0, status, np.nan, constraints.rounded_up(self.least_tolerance()), 0
        )

    def solved(self, codes: np.ndarray, bound: float = np.inf) -> Correction:
        """`bound` is a cost that no correction can beat. By default this one is known to be the best."""
        rows = np.flatnonzero(codes != self.guess)
        cost = float((self.confidence[rows] if self.confidence.ndim == 1 else self.confidence[rows, codes[rows]]).sum())
        gap = 0.0 if bound >= cost * (1 - _PROVEN) else 1 - max(bound, 0) / cost
        least = constraints.rounded_up(self.least_tolerance())
        status = CorrectionStatus.FEASIBLE if gap else CorrectionStatus.OPTIMAL
        return Correction(self.names[codes], cost, status, gap, least, len(rows))


def is_fair(codes: np.ndarray, predictions: np.ndarray, n_groups: int, tolerance: Fraction) -> bool:
    """For one stratum, exactly: solvers work to a tolerance of their own."""
    furthest, _ = constraints.unfairness(codes, predictions, None, "statistical-parity")
    return bool(np.bincount(codes, minlength=n_groups).all()) and furthest <= tolerance


def _encode(guess: np.ndarray, groups: Any) -> tuple[np.ndarray, np.ndarray]:
    if groups is not None:
        names = np.asarray(listed(groups))
        if len(names) < 2 or not pd.Index(names).is_unique:
            raise InputError(f"groups must list two or more different groups, not {groups!r}")
        codes = pd.Index(names).get_indexer(guess)
        if (codes < 0).any():
            raise InputError(f"guess holds {guess.tolist()[codes.argmin()]!r}, which is not in groups")
        return codes, names
    if guess.dtype.kind in "biuf" and ((guess == 1) | (guess == 0)).all():
        return (guess == 1).view(np.uint8), np.array([0, 1], guess.dtype)
    found = checks.categories(guess, "guess")
    if len(found.names) < 2:
        raise InputError(f"every guess is {found.names.tolist()[0]!r}, so name the possible groups with groups=")
    return found.codes, found.names


def _confidence(values: ArrayLike, n_rows: int, n_groups: int) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"confidence must hold numbers ({error})") from None
    if array.shape != (n_rows, n_groups):
        array = checks.column(array, "confidence", n_rows)
    if not (array.min() >= 0 and array.max() <= 1e280):
        where = tuple(np.argwhere(~((array >= 0) & (array <= 1e280)))[0])
        raise InputError(f"confidence must not be negative, NaN or infinite, but is {array[where]} in row {where[0]}")
    return array
