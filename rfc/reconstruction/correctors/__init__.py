"""Correctors: change the least confident guesses of people's groups until a model's predictions are fair on them."""

import time
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfc.reconstruction.correctors import many_groups, two_groups
from rfc.reconstruction.correctors.request import Correction, Request
from rfc.results.states import CorrectionStatus
from rfc.spec.values import Positive, checked

__all__ = ["Correction", "correct"]


def correct(
    guess: ArrayLike,
    confidence: ArrayLike,
    predictions: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    metric: str = "statistical-parity",
    tolerance: float | Fraction = 0.01,
    groups: Any = None,
    time_limit: float = 60,
) -> Correction:
    """The correction of least total confidence that leaves no group empty and each within the tolerance.

    For two groups it is exact and needs no solver. For more it is exact on small inputs, and otherwise reports its gap.

    Parameters
    ----------
    guess : array-like of shape (n_rows,)
        Each row's guessed group.
    confidence : array-like of shape (n_rows,) or (n_rows, n_groups)
        The cost of changing each guess, or of changing it to each group.
    predictions, labels : array-like of shape (n_rows,)
        The model's predictions and the true labels, 0 or 1. Statistical parity needs no labels.
    metric : str, default="statistical-parity"
        Or "predictive-equality", "equal-opportunity" or "equalized-odds".
    tolerance : float or Fraction, default=0.01
        How far a group's positive rate may be from the **overall** rate. 0.3 is read as 3/10 exactly.
    groups : list, optional
        The possible groups. By default 0 and 1 if the guess holds nothing else, or those in it, sorted.
    time_limit : float, default=60
        About the most seconds to spend on more than two groups.

    Returns
    -------
    Correction

    Examples
    --------
    >>> correct([1, 1, 0, 0], [9, 1, 2, 8], [1, 1, 0, 0]).groups.tolist()
    [1, 0, 1, 0]
    """
    request = Request.checked(guess, confidence, predictions, labels, metric, tolerance, groups)
    start, time_limit = time.monotonic(), checked(Positive, time_limit, "time_limit")
    if request.tolerance < request.least_tolerance():
        return request.failed(CorrectionStatus.INFEASIBLE)
    codes = request.guess.copy()
    if len(request.names) == 2:
        ones, confidence = codes == 1, request.confidence
        if confidence.ndim == 2:
            confidence = np.where(ones, confidence[:, 0], confidence[:, 1])
        for rows in request.strata:
            codes[rows] = two_groups.correct_stratum(
                ones[rows], confidence[rows], request.predictions[rows], request.tolerance
            )
        return request.solved(codes)
    costs, bound = request.costs(), 0.0
    for done, rows in enumerate(request.strata, 1):
        deadline = start + time_limit * done / len(request.strata)
        found = many_groups.correct_stratum(
            codes[rows], costs[rows], request.predictions[rows], request.tolerance, deadline
        )
        if found.codes is None:
            return request.failed(CorrectionStatus.UNKNOWN)
        codes[rows], bound = found.codes, bound + found.bound
    return request.solved(codes, bound)
