"""The range of the balance that rows with no group, or with only a probable one, allow."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

from rfc._util.solver import milp
from rfc.checks import Categories
from rfc.checks.merging import guarded
from rfc.metrics.certificate import Cells, cells_of, least_balance
from rfc.metrics.counts import balance
from rfc.metrics.probable import Probable

_PRECISION = 1e-7
_NODES = 20  # of a search. Unlike a time limit, that gives the same result on every run


def balance_range(
    labels: np.ndarray, groups: Categories | Probable, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The least and the most. If those rows could change which groups are merged, the most is 1."""
    least = least_balance(labels, groups, 0, weights=weights)
    if isinstance(groups, Categories) and len(guarded(groups, 0).each) > len(groups.each):
        return least, 1.0
    whole_people = weights is None and isinstance(groups, Categories)
    most = _most if whole_people else _most_cell_by_cell
    return least, max(min(map(most, cells_of(labels, groups, weights=weights))), least)


def _most_cell_by_cell(cells: Cells) -> float:
    """Each cell comes as near to its group's overall share as it can, so the result is never too low."""
    shares = cells.sizes[:, None] / cells.sizes.sum()
    lowest, highest = (count / total / shares for count, total in (cells.thinnest(), cells.thickest()))
    return float(min(highest.min(), 1 / max(lowest.max(), 1)))


def _most(cells: Cells) -> float:
    """By bisection. A level counts as out of reach only once that is proven, so the result is never too low."""
    if not cells.gaps.any():
        return balance(cells.held)
    reached, beyond = 0.0, 1 + _PRECISION
    while beyond - reached > _PRECISION:
        level = (reached + beyond) / 2
        found = milp(np.zeros(cells.held.size), 1, _filled_to(cells, level), Bounds(0), mip_max_nodes=_NODES)
        if found.infeasible:
            beyond = level
        elif found.x is None:
            return min(beyond, 1.0)
        else:
            reached = max(level, balance(cells.held + found.x.round().reshape(cells.held.shape)))
    return min(reached, 1.0)


def _filled_to(cells: Cells, level: float) -> list[LinearConstraint]:
    """On the rows with no group that join each cell, for a balance of at least `level`."""
    (k, n_groups), held = cells.held.shape, cells.held.ravel()
    actual = cells.sizes.sum() * sparse.eye_array(held.size)
    expected = sparse.kron(np.outer(cells.sizes, np.ones(k)), sparse.eye_array(n_groups))
    rules = sparse.vstack([actual - level * expected, expected - level * actual])
    each_once = sparse.kron(sparse.eye_array(k), np.ones((1, n_groups)))
    return [LinearConstraint(rules, lb=-(rules @ held)), LinearConstraint(each_once, cells.gaps, cells.gaps)]
