"""Small linear and integer programs, solved from scratch by HiGHS."""

import highspy
import numpy as np
from scipy import sparse

from rfc.errors import SolverError

# The dual simplex is the quickest, but now and then gives up on a degenerate program that the others solve.
_METHODS: list[dict[str, int | str]] = [{}, {"simplex_strategy": 4}, {"presolve": "on", "solver": "ipm"}]
# On programs this small, these take longer than the search that they are meant to shorten.
_QUICK_START = {"mip_heuristic_run_feasibility_jump": False, "mip_allow_restart": False}


def solve(
    costs: np.ndarray,
    upper: np.ndarray,
    entries: tuple[np.ndarray, np.ndarray, np.ndarray],
    row_lower: np.ndarray,
    row_upper: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise ``costs @ x`` for 0 <= x <= upper and row_lower <= A x <= row_upper.

    `entries` holds A's (values, rows, columns). Returns an optimal vertex and the rows' dual values.
    """
    values, rows, columns = entries
    A = sparse.csc_array((values, (rows, columns)), shape=(len(row_lower), len(costs)))
    for method in _METHODS:
        solver = highspy.Highs()
        for option, setting in ({"output_flag": False, "presolve": "off", "solver": "simplex"} | method).items():
            solver.setOptionValue(option, setting)
        solver.passModel(
            len(costs), len(row_lower), A.nnz, int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize),
            0.0, costs, np.zeros(len(costs)), upper, row_lower, row_upper,
            A.indptr.astype(np.int32), A.indices.astype(np.int32), A.data, np.zeros(len(costs), np.int32),
        )  # fmt: skip
        solver.run()
        if (status := solver.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
            solution = solver.getSolution()
            return np.array(solution.col_value), np.array(solution.row_dual)
    raise SolverError(f"HiGHS did not solve a fair assignment: {solver.modelStatusToString(status)}")


def solve_whole(
    costs: np.ndarray, constant: float, lower: np.ndarray, A: sparse.csc_array, row_lower: np.ndarray,
    row_upper: np.ndarray, n_whole: int, gap: float, nodes: int,
) -> tuple[np.ndarray | None, bool]:  # fmt: skip
    """Minimise ``constant + costs @ x`` for x >= lower, whose first entries are whole, to within the share `gap`.

    Returns the best that was found within so many `nodes`, if any, and whether the search ended.
    """
    solver = highspy.Highs()
    options = {"output_flag": False, "mip_rel_gap": float(gap), "mip_max_nodes": nodes, **_QUICK_START}
    for option, setting in options.items():
        solver.setOptionValue(option, setting)
    solver.passModel(
        len(costs), len(row_lower), A.nnz, int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize),
        constant, costs, lower, np.full(len(costs), np.inf), row_lower, row_upper, A.indptr.astype(np.int32),
        A.indices.astype(np.int32), A.data, (np.arange(len(costs)) < n_whole).astype(np.int32),
    )  # fmt: skip
    solver.run()
    found = solver.getSolution()
    return np.array(
        found.col_value
    ) if found.value_valid else None, solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
