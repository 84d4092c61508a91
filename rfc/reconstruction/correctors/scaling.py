"""Costs that span more orders of magnitude than a solver can tell apart."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CAP = 1e7
_RESOLUTION = 1e4  # units in the least that the optimum can cost


class Solved(NamedTuple):
    codes: np.ndarray | None  # the best solution found
    bound: float  # no solution costs less; infinite if there is none


def solve_rescaled(costs: np.ndarray, solve: Callable[[np.ndarray], Solved], deadline: float) -> Solved:
    """Give `solve` costs in units of the least one, capped at `CAP`. They have shape (n_rows, n_groups).

    Capping only lowers costs, so its bound holds, and so does its optimum unless that pays a capped cost. If it
    does, the optimum is dear enough for a coarser unit, in which the least costs no longer matter.
    """
    unit, rows = float(costs[costs > 0].min(initial=np.inf)) if costs.any() else 1.0, np.arange(len(costs))
    best, bound = None, 0.0
    while True:
        scaled = np.where(costs >= CAP * unit, CAP, np.minimum(costs, CAP * unit) / unit)
        codes, found = solve(scaled)
        bound = max(bound, found * unit)
        if codes is not None and (best is None or costs[rows, codes].sum() <= costs[rows, best].sum()):
            best = codes
        capped = min(found, scaled.max()) >= CAP if codes is None else scaled[rows, codes].max() >= CAP
        if not capped or found == np.inf or time.monotonic() > deadline:
            return Solved(best, bound)
        unit *= max(found, CAP) / _RESOLUTION
