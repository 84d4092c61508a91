"""The general corrector: an integer program with a variable for each row, which takes any linear constraint."""

import copy
import time
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc._util.solver import own_threads
from rfc.datasets.table import listing
from rfc.reconstruction.constraints import allowed_rates
from rfc.reconstruction.correctors.request import Correction, Request, is_fair
from rfc.reconstruction.correctors.scaling import Solved, solve_rescaled
from rfc.results.states import CorrectionStatus
from rfc.spec.values import Natural, Positive, checked, one_of

# From a row and a group to the PuLP expression that is 1 if the row is in the group.
Member = Callable[[int, Any], Any]


def correct_general(
    guess: ArrayLike,
    confidence: ArrayLike,
    predictions: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    metric: str = "statistical-parity",
    tolerance: float | Fraction = 0.01,
    groups: Any = None,
    known: Mapping[int, Any] | None = None,
    sizes: Mapping[Any, tuple[int | None, int | None]] | None = None,
    constraints: Callable[[Member], Iterable[Any]] | None = None,
    solver: Any = None,
    time_limit: float = 60,
) -> Correction:
    """`correct` with further constraints. It is far slower, and suits a few thousand rows.

    Parameters
    ----------
    guess, confidence, predictions, labels, metric, tolerance, groups
        As in `correct`.
    known : mapping, optional
        Rows whose group is certain, such as ``{7: "Female"}``.
    sizes : mapping, optional
        The least and the most rows in a group, such as ``{"Female": (300, None)}``.
    constraints : callable, optional
        Returns PuLP constraints on ``member(row, group)``, which it is given.
    solver : PuLP solver or str, default="HiGHS"
    time_limit : float, default=60
        Seconds for the solver in all.

    Returns
    -------
    Correction

    Examples
    --------
    >>> correct_general([1, 1, 0, 0], [9, 1, 2, 8], [1, 1, 0, 0], known={1: 1}).groups.tolist()
    [0, 1, 1, 0]
    """
    import pulp

    request = Request.checked(guess, confidence, predictions, labels, metric, tolerance, groups)
    time_limit, solver = checked(Positive, time_limit, "time_limit"), _solver(solver)
    program = _RowProgram(request)
    for row, group in (known or {}).items():
        program.problem += program.member(row, group) == 1
    for group, (least, most) in (sizes or {}).items():
        size = pulp.lpSum(program.member(row, group) for row in range(len(request.guess)))
        if least is not None:
            program.problem += size >= checked(Natural, least, "a group's least size")
        if most is not None:
            program.problem += size <= checked(Natural, most, "a group's greatest size")
    for constraint in constraints(program.member) if constraints else ():
        if getattr(constraint, "sense", None) is None:
            raise InputError(f"constraints must return PuLP constraints, such as member(0, g) == 1, not {constraint!r}")
        program.problem += constraint
    if request.tolerance < request.least_tolerance():
        return request.failed(CorrectionStatus.INFEASIBLE)
    deadline = time.monotonic() + time_limit
    codes, bound = solve_rescaled(request.costs(), lambda costs: program.solve(costs, solver, deadline), deadline)
    if codes is None:
        return request.failed(CorrectionStatus.INFEASIBLE if bound == np.inf else CorrectionStatus.UNKNOWN)
    return request.solved(codes, bound)


def _solver(wanted: Any) -> Any:
    import pulp

    if wanted is None or isinstance(wanted, str):
        name = one_of(wanted or "HiGHS", pulp.listSolvers(), "PuLP solver")
        wanted = pulp.getSolver(name, msg=False, gapRel=0, **({"threads": 1} if name == "HiGHS" else {}))
    if not isinstance(wanted, pulp.LpSolver) or not wanted.available():
        raise InputError(f"the PuLP solver {getattr(wanted, 'name', wanted)!r} is not available")
    return copy.copy(wanted)  # its time limit is set


class _RowProgram:
    def __init__(self, request: Request) -> None:
        import pulp

        self._request, self._codes = request, {name: code for code, name in enumerate(request.names.tolist())}
        self.problem = problem = pulp.LpProblem("correction", pulp.LpMinimize)
        n_groups, all_rows = len(request.names), np.arange(len(request.guess))
        # A variable says that a row changes to a group. What is left of 1 keeps the guess.
        self._changes = {
            (row, group): problem.add_variable(f"change_{row}_{group}", cat="Binary")
            for row, own in enumerate(request.guess.tolist())
            for group in range(n_groups)
            if group != own
        }
        for row, own in enumerate(request.guess.tolist() if n_groups > 2 else ()):
            problem += self._member(row, own) >= 0
        for stratum, rows in enumerate(all_rows[each] for each in request.strata):
            positive = request.predictions[rows]
            low, high = allowed_rates(int(positive.sum()), len(rows), request.tolerance)
            for group in range(n_groups):
                # Whole counts give the solver something better to branch on than single rows.
                a, b = (problem.add_variable(f"{side}_{stratum}_{group}", 0, len(rows), cat="Integer") for side in "ab")
                for count, members in ((a, rows[positive]), (b, rows[~positive])):
                    problem += pulp.lpSum(self._member(row, group) for row in members.tolist()) == count
                problem += a + b >= 1
                problem += low.denominator * a >= low.numerator * (a + b)
                problem += high.denominator * a <= high.numerator * (a + b)

    def member(self, row: int, group: Any) -> Any:
        if group not in self._codes:
            raise InputError(f"there is no group {group!r}; the groups are {listing(list(self._codes))}")
        row = checked(Natural, row, "a row")
        if row >= len(self._request.guess):
            raise InputError(f"a row must be a whole number from 0 to {len(self._request.guess) - 1}, not {row}")
        return self._member(row, self._codes[group])

    def _member(self, row: int, group: int) -> Any:
        if (row, group) in self._changes:
            return self._changes[row, group]
        return 1 - sum(self._changes[row, other] for other in range(len(self._codes)) if other != group)

    def solve(self, costs: np.ndarray, solver: Any, deadline: float) -> Solved:
        import pulp

        problem, request = self.problem, self._request
        problem.setObjective(pulp.lpSum(float(costs[move]) * change for move, change in self._changes.items()))
        solver.timeLimit = max(deadline - time.monotonic(), 0.01)
        with own_threads():
            outcome = problem.solve(solver)
        # PuLP 4 returns statistics. PuLP 3 calls a stop at the time limit optimal, except in `sol_status`.
        status = int(outcome.status) if hasattr(outcome, "status") else problem.sol_status
        if status == -1 or (not hasattr(outcome, "status") and outcome == -1):
            return Solved(None, np.inf)
        highs = getattr(problem, "solverModel", None)
        bound = (
            highs.getInfo().mip_dual_bound
            if highs and hasattr(highs, "getInfo")
            else getattr(outcome, "best_bound", None)
        )
        if not getattr(outcome, "has_solution", status in (1, 2)):
            return Solved(None, max(bound or 0, 0))
        codes = request.guess.copy()
        for (row, group), change in self._changes.items():
            if (change.varValue or 0) > 0.5:
                codes[row] = group
        if not all(
            is_fair(codes[s], request.predictions[s], len(request.names), request.tolerance) for s in request.strata
        ):
            return Solved(None, 0)
        # "Optimal" means within the gap that the solver was given. HiGHS has one by default, and gives its bound.
        cost, allowed = costs[np.arange(len(codes)), codes].sum(), getattr(solver, "optionsDict", {}).get("gapRel") or 0
        if bound is None:
            bound = cost * (1 - allowed) if status == 1 else 0
        return Solved(codes, cost if status == 1 and cost - bound < 1e-4 else max(bound, 0))
