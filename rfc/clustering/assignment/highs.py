"""Small linear and integer programs, solved by HiGHS."""

import highspy
import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

from rfc._util.errors import SolverError
from rfc._util.solver import milp, new_solver, solved

# The dual simplex is the quickest, but now and then gives up on a degenerate program that the others solve.
_METHODS: list[dict[str, int | str]] = [{}, {"simplex_strategy": 4}, {"presolve": "on", "solver": "ipm"}]
# On programs this small, these take longer than the search that they are meant to shorten.
_QUICK_START = {"mip_heuristic_run_feasibility_jump": False, "mip_allow_restart": False}


class Basis:
    """Where the simplex method ended, for a program that only gains columns and rows, each known by a number."""

    def __init__(self) -> None:
        self.columns: list[int] = []
        self.rows: list[int] = []
        self._columns: dict[int, highspy.HighsBasisStatus] = {}
        self._rows: dict[int, highspy.HighsBasisStatus] = {}

    def keep(self, solver: highspy.Highs) -> None:
        found = solver.getBasis()
        self._columns = dict(zip(self.columns, found.col_status, strict=True)) if found.valid else {}
        self._rows = dict(zip(self.rows, found.row_status, strict=True)) if found.valid else {}

    def load(self, solver: highspy.Highs) -> None:
        if self._columns:
            start = highspy.HighsBasis()
            unused, slack = highspy.HighsBasisStatus.kLower, highspy.HighsBasisStatus.kBasic
            start.col_status = [self._columns.get(each, unused) for each in self.columns]
            start.row_status = [self._rows.get(each, slack) for each in self.rows]
            solver.setBasis(start)


def solve(
    costs: np.ndarray,
    upper: np.ndarray,
    entries: tuple[np.ndarray, np.ndarray, np.ndarray],
    row_lower: np.ndarray,
    row_upper: np.ndarray,
    lower: np.ndarray | None = None,
    basis: Basis | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise ``costs @ x`` for lower <= x <= upper and row_lower <= A x <= row_upper. `lower` defaults to 0.

    `entries` holds A's (values, rows, columns). Returns an optimal vertex and the rows' dual values.
    """
    values, rows, columns = entries
    A = sparse.csc_array((values, (rows, columns)), shape=(len(row_lower), len(costs)))
    for method in _METHODS:
        solver = new_solver(**{"presolve": "off", "solver": "simplex"} | method)
        solver.passModel(
            len(costs),
            len(row_lower),
            A.nnz,
            int(highspy.MatrixFormat.kColwise),
            int(highspy.ObjSense.kMinimize),
            0.0,
            costs,
            np.zeros(len(costs)) if lower is None else lower,
            upper,
            row_lower,
            row_upper,
            A.indptr.astype(np.int32),
            A.indices.astype(np.int32),
            A.data,
            np.zeros(len(costs), np.int32),
        )
        if basis and method is _METHODS[0]:
            basis.load(solver)
        status = solved(solver)
        if status == highspy.HighsModelStatus.kOptimal:
            solution = solver.getSolution()
            if basis:
                basis.keep(solver)
            return np.array(solution.col_value), np.array(solution.row_dual)
    raise SolverError(f"HiGHS did not solve a fair assignment: {solver.modelStatusToString(status)}")


def solve_whole(
    costs: np.ndarray, constant: float, lower: np.ndarray, rules: LinearConstraint, n_whole: int, gap: float, nodes: int
) -> tuple[np.ndarray | None, bool]:
    """Minimise ``constant + costs @ x`` for x >= lower, whose first entries are whole, to within the share `gap`.

    Returns the best that was found within so many `nodes`, if any, and whether the search ended.
    """
    whole = np.arange(len(costs)) < n_whole
    found = milp(
        costs, whole, [rules], Bounds(lower), constant, mip_rel_gap=float(gap), mip_max_nodes=nodes, **_QUICK_START
    )
    return found.x, found.optimal
