"""HiGHS, on one thread. By itself it takes half of the machine's cores, in every worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

from rfc._util.errors import InputError

_MOST_SECONDS = 300.0  # for one program. To use what was found by then would make a result depend on timing


class Solution(NamedTuple):
    x: np.ndarray | None  # the best that was found
    optimal: bool  # to within the gap that was asked for
    infeasible: bool
    bound: float  # below which no solution's cost can be


@contextmanager
def own_threads() -> Iterator[None]:
    """HiGHS keeps the threads of its first solve, and fails any later one that asks for another number of them."""
    highspy.Highs.resetGlobalScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def new_solver(**options: object) -> highspy.Highs:
    """A silent one, to be run by `solved`."""
    solver = highspy.Highs()
    for name, value in ({"output_flag": False, "threads": 1, "time_limit": _MOST_SECONDS} | options).items():
        solver.setOptionValue(name, value)
    return solver


def solved(solver: highspy.Highs) -> highspy.HighsModelStatus:
    """Run it. Reaching the usual limit on its time is an error, and reaching a caller's own is not."""
    with own_threads():
        solver.run()
    status = solver.getModelStatus()
    if status == highspy.HighsModelStatus.kTimeLimit and solver.getOptions().time_limit == _MOST_SECONDS:
        raise InputError(f"the solver did not finish in {_MOST_SECONDS:g} seconds; use fewer clusters or groups")
    return status


def milp(
    costs: np.ndarray,
    integrality: ArrayLike,
    constraints: Sequence[LinearConstraint],
    bounds: Bounds,
    constant: float = 0.0,
    **options: object,
) -> Solution:
    """Minimise ``constant + costs @ x`` with these options of HiGHS. SciPy's `milp` cannot set its threads."""
    A = sparse.vstack([sparse.csc_array(each.A) for each in constraints], format="csc", dtype=float)
    row_lower, row_upper = np.hstack([[each.lb, each.ub] for each in constraints]).astype(float)
    lower, upper, whole = (np.broadcast_to(each, len(costs)) for each in (bounds.lb, bounds.ub, integrality))
    solver = new_solver(**options)
    solver.passModel(
        len(costs),
        A.shape[0],
        A.nnz,
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        constant,
        costs,
        lower.astype(float),
        upper.astype(float),
        row_lower,
        row_upper,
        A.indptr.astype(np.int32),
        A.indices.astype(np.int32),
        A.data,
        whole.astype(np.int32),
    )
    status = solved(solver)
    found = solver.getSolution()
    return Solution(
        np.array(found.col_value) if found.value_valid else None,
        status == highspy.HighsModelStatus.kOptimal,
        status == highspy.HighsModelStatus.kInfeasible,
        solver.getInfo().mip_dual_bound,
    )
