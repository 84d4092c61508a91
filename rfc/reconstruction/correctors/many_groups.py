"""The correction for more than two groups.

The linear relaxation is a fair assignment with the roles turned round: groups take the place of clusters, and
predictions that of groups. Its prices leave few moves in doubt. An integer program over those finds whole counts, and
every move left out would cost at least its price, which bounds what a better solution could save.
"""

import time
from fractions import Fraction
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

from rfc._util.solver import milp
from rfc.clustering.assignment.exact import Program
from rfc.reconstruction.constraints import allowed_rates
from rfc.reconstruction.correctors.request import is_fair
from rfc.reconstruction.correctors.scaling import CAP, Solved, solve_rescaled

_CORE_MOVES = 2_000
_GOOD_ENOUGH = 1e-4  # the gap at which a large problem is left
_LP_UNIT, _PENALTY = 1e3, 1e7


def correct_stratum(
    guess: np.ndarray, costs: np.ndarray, positive: np.ndarray, tolerance: Fraction, deadline: float
) -> Solved:
    """A correction must exist. `costs` has shape (n_rows, n_groups)."""
    if is_fair(guess, positive, costs.shape[1], tolerance):
        return Solved(guess, 0)
    return solve_rescaled(costs, partial(_solve, guess, positive.astype(np.intp), tolerance, deadline), deadline)


def _solve(guess: np.ndarray, side: np.ndarray, tolerance: Fraction, deadline: float, costs: np.ndarray) -> Solved:
    (n_rows, n_groups), rows = costs.shape, np.arange(len(costs))
    low, high = allowed_rates(int(side.sum()), n_rows, tolerance)
    # On a group's (negatives, positives): at least the low rate, at most the high one, and not empty.
    rules = np.array(
        [[-low.numerator, low.denominator - low.numerator], [high.numerator, high.numerator - high.denominator], [1, 1]]
    )
    home, extras, relaxed = _relax(guess, side, costs, rules / np.abs(rules).max(axis=1, keepdims=True))
    if costs[rows, home].max() >= CAP and relaxed >= CAP:
        return Solved(None, relaxed)  # a coarser unit is needed
    best, bound, size = None, relaxed, _CORE_MOVES
    while best is None or time.monotonic() < deadline:
        core = _core(home, side, extras, size)
        left_out = ~core
        left_out[rows, home] = False
        found = _whole(home, side, costs, core, rules, deadline, gap=_GOOD_ENOUGH if left_out.any() else 0)
        bound = max(bound, min(found.bound, relaxed + extras[left_out].min(initial=np.inf)))
        fair = found.codes is not None and is_fair(found.codes, side, n_groups, tolerance)
        if fair and (best is None or costs[rows, found.codes].sum() < costs[rows, best].sum()):
            best = found.codes
        close = best is not None and bound >= costs[rows, best].sum() * (1 - _GOOD_ENOUGH)
        if close or not left_out.any() or time.monotonic() > deadline or (best is not None and size > _CORE_MOVES):
            break
        size *= 4
    return Solved(best, bound)


def _relax(
    guess: np.ndarray, side: np.ndarray, costs: np.ndarray, rules: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The relaxation's rounded solution, what each move would add to its cost, and that cost."""
    scaled, home = costs / _LP_UNIT, guess.astype(np.intp)
    program = Program(scaled, 1.0, side, None, rules, home, floors=np.array([0, 0, 1]))
    flow = program.optimise(_PENALTY, np.zeros((2, scaled.shape[1])))
    rounded, mostly = home.copy(), flow.amounts > 0.5
    rounded[flow.rows[mostly]] = flow.targets[mostly]
    priced = scaled + flow.prices[side]
    # The dual's value is a bound whatever the solver's accuracy.
    value = priced.min(axis=1).sum() + flow.multipliers[:, 2].sum()
    return rounded, _LP_UNIT * (priced - priced.min(axis=1, keepdims=True)), _LP_UNIT * value


def _core(home: np.ndarray, side: np.ndarray, extras: np.ndarray, size: int) -> np.ndarray:
    """A mask of about `size` moves: the cheapest for each prediction, source and target. Small problems get all."""
    n_groups, core = extras.shape[1], np.zeros(extras.shape, bool)
    each = len(home) if extras.size <= 2 * size else max(size // (2 * n_groups * (n_groups - 1)), 10)
    for cell in range(2 * n_groups):
        rows = np.flatnonzero(2 * home + side == cell)
        core[rows[np.argsort(extras[rows], axis=0, kind="stable")[:each]], np.arange(n_groups)] = True
    core[np.arange(len(home)), home] = False
    return core


def _whole(
    home: np.ndarray,
    side: np.ndarray,
    costs: np.ndarray,
    core: np.ndarray,
    rules: np.ndarray,
    deadline: float,
    gap: float,
) -> Solved:
    """The best solution that leaves `home` only by moves in the core. The variables are the moves, then the counts."""
    (rows, targets), n_groups = np.nonzero(core), costs.shape[1]
    n_moves, n_cells, moves = len(rows), 2 * n_groups, np.arange(len(rows))
    staying, counts = costs[np.arange(len(home)), home], np.bincount(2 * home + side, minlength=n_cells)

    def incidence(lines: np.ndarray, height: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(n_moves), (lines, moves)), shape=(height, n_moves))

    movers, mover = np.unique(rows, return_inverse=True)
    outflow = incidence(2 * home[rows] + side[rows], n_cells) - incidence(2 * targets + side[rows], n_cells)
    matrix = sparse.block_array(
        [
            [outflow, sparse.eye_array(n_cells)],
            [incidence(mover, len(movers)), None],
            [None, sparse.kron(sparse.eye_array(n_groups), rules)],
        ]
    )
    lower = np.r_[counts, np.zeros(len(movers)), np.tile([0, 0, 1], n_groups)]
    upper = np.r_[counts, np.ones(len(movers)), np.full(3 * n_groups, np.inf)]
    solve = partial(
        milp,
        np.r_[costs[rows, targets] - staying[rows], np.zeros(n_cells)],
        constraints=[LinearConstraint(matrix, lower, upper)],
    )
    # Whole counts leave a transport problem, whose vertices are whole. So only the counts need branching.
    is_count = np.arange(n_moves + n_cells) >= n_moves
    bounds, seconds = Bounds(0, np.where(is_count, len(home), 1)), max(deadline - time.monotonic(), 1.0)
    first = solve(integrality=is_count, bounds=bounds, time_limit=seconds, mip_rel_gap=float(gap))
    if first.x is None:
        return Solved(None, np.inf if first.infeasible else 0)
    fixed = np.where(is_count, first.x.round(), 0)
    final = solve(integrality=1, bounds=Bounds(fixed, np.where(is_count, fixed, 1)), mip_rel_gap=0.0)
    if final.x is None:
        return Solved(None, 0)
    codes, chosen = home.copy(), final.x[:n_moves] > 0.5
    codes[rows[chosen]] = targets[chosen]
    proven = first.optimal and not gap
    return Solved(codes, costs[np.arange(len(home)), codes].sum() if proven else staying.sum() + first.bound)
