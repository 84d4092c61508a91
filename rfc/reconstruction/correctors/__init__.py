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

    Args:
        guess: Each row's guessed group.
        confidence: The cost of changing each guess, shape (n_rows,), or of changing it to each group, shape
            (n_rows, n_groups).
        predictions, labels: The model's predictions and the true labels, 0 or 1. Statistical parity needs no labels.
        metric: "statistical-parity", "predictive-equality", "equal-opportunity" or "equalized-odds".
        tolerance: How far a group's positive rate may be from the **overall** rate. 0.3 is read as 3/10 exactly.
        groups: The possible groups. By default 0 and 1 if the guess holds nothing else, or those in it, sorted.
        time_limit: About the most seconds to spend on more than two groups.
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
