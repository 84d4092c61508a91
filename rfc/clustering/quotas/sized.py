"""Whole counts for many clusters and groups, where a search over all tables can take many minutes.

Once the clusters' sizes are fixed, each rule only bounds how many of one group a cluster holds, and that bound can be
rounded to a whole number. What is left is a transport problem, or nearly one, which needs no search.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

from rfc._util.solver import milp

ROUNDING = 1e-9  # in rows
_GROWTH = 1.3  # of the least size, from one try to the next


def tables_near(
    wanted: np.ndarray, prices: np.ndarray | float, constraints: np.ndarray, floors: np.ndarray
) -> Iterator[np.ndarray]:
    """Tables with the column sums of `wanted` that keep the rules, with their smallest clusters ever larger."""
    own = wanted.sum(axis=1)
    least = min(max(own.min(), 1), own.mean())
    while True:
        table = _with_sizes(_at_least(own, least), wanted, prices, constraints, floors)
        if table is not None:
            yield table
        if least >= own.mean():
            return
        least = min(np.ceil(_GROWTH * least), own.mean())


def _at_least(sizes: np.ndarray, least: float) -> np.ndarray:
    """Whole sizes with the same sum. The larger clusters give up what the smaller ones gain."""
    above = np.maximum(sizes - least, 0)
    spare = sizes.sum() - least * len(sizes)
    raised = least + above * spare / above.sum() if above.any() else sizes
    return np.diff(np.r_[0, raised.cumsum()].round())


def _with_sizes(
    sizes: np.ndarray, wanted: np.ndarray, prices: np.ndarray | float, constraints: np.ndarray, floors: np.ndarray
) -> np.ndarray | None:
    """The least summed distance from `wanted`, plus the prices. The variables are the cells, then their distances."""
    (k, n_kinds), cells = wanted.shape, wanted.size
    # A rule has one coefficient for a group's rows, and another, which differs from it by 1, for all other rows.
    common = np.sort(constraints, axis=1)[:, n_kinds // 2]
    members = (constraints - common[:, None]).round()
    least = np.ceil(floors - np.outer(sizes, common) - ROUNDING).ravel()
    counts, distances = sparse.eye_array(cells, 2 * cells), sparse.eye_array(cells, 2 * cells, k=cells)
    totals = wanted.sum(axis=0).round()
    rules = [
        LinearConstraint(sparse.kron(sparse.eye_array(k), members) @ counts, least),
        LinearConstraint(sparse.kron(sparse.eye_array(k), np.ones((1, n_kinds))) @ counts, sizes, sizes),
        LinearConstraint(sparse.kron(np.ones((1, k)), sparse.eye_array(n_kinds)) @ counts, totals, totals),
        LinearConstraint(distances - counts, -wanted.round().ravel()),
        LinearConstraint(distances + counts, wanted.round().ravel()),
    ]
    costs = np.r_[np.broadcast_to(prices, wanted.shape).ravel(), np.ones(cells)]
    found = milp(costs, np.arange(2 * cells) < cells, rules, Bounds(0), mip_max_nodes=20)
    return None if found.x is None else found.x[:cells].round().astype(np.int64).reshape(wanted.shape)
