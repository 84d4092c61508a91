"""Mending what rounding broke, a row at a time. It nearly always works, and is far quicker than an integer program."""

import numpy as np

from rfc._util.compiled import kernel
from rfc.clustering.assignment.prices import Dual
from rfc.clustering.quotas.sized import ROUNDING

_PRICED = 0.9  # at the full prices every split row would move for nothing, and noise would choose among them


def mended(
    dual: Dual, prices: np.ndarray, labels: np.ndarray, table: np.ndarray, constraints: np.ndarray
) -> np.ndarray | None:
    """Labels for which ``constraints @ a cluster's counts >= 0``, or None if it gets stuck.

    Each step moves the row that costs least for how much it mends. Counting the `prices` of the fractional optimum as
    costs keeps the result near that. No cluster is emptied, and no empty one is entered.
    """
    labels, table, (k, n_kinds) = labels.copy(), table.copy(), table.shape
    cells = labels * n_kinds + dual.groups  # of those who have not moved
    surcharges = np.ascontiguousarray(_PRICED * dual.spread * prices)
    cheapest, movers = np.full((table.size, k), np.nan), np.zeros((table.size, k), np.intp)
    for _ in range(2 * table.size):
        slack = table @ constraints.T
        if (slack >= -ROUNDING).all():
            return labels
        _find_cheapest(dual.costs.T, cells, surcharges, cheapest, movers)
        gains = _gains(slack, constraints, table.sum(axis=1)).reshape(table.size, k)
        rates = np.divide(cheapest, gains, out=np.full(gains.shape, np.inf), where=gains > ROUNDING)
        if rates.min() == np.inf:
            break
        cell, target = divmod(int(rates.argmin()), k)
        source, kind = divmod(cell, n_kinds)
        labels[movers[cell, target]], cells[movers[cell, target]] = target, -1
        cheapest[cell] = np.nan
        table[[source, target], kind] += -1, 1
    return None


@kernel()
def _find_cheapest(
    costs: np.ndarray, cells: np.ndarray, surcharges: np.ndarray, cheapest: np.ndarray, movers: np.ndarray
) -> None:
    """For each cell whose `cheapest` is NaN, the least that one of its rows pays more in each cluster, and that row."""
    n_kinds, k = surcharges.shape
    wanted = np.isnan(cheapest[:, 0])
    for cell in range(len(wanted)):
        for c in range(k if wanted[cell] else 0):
            cheapest[cell, c] = np.inf
    for row, cell in enumerate(cells):
        if cell >= 0 and wanted[cell]:
            home, kind = cell // n_kinds, cell % n_kinds
            here = costs[home, row] + surcharges[kind, home]
            for c in range(k):
                further = costs[c, row] + surcharges[kind, c] - here
                if further < cheapest[cell, c]:
                    cheapest[cell, c], movers[cell, c] = further, row


def _gains(slack: np.ndarray, constraints: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By how much a move lowers the summed shortfall of the rules, shape (from, kind, to). 0 if it is not allowed."""
    now = np.minimum(slack, 0).sum(axis=1, keepdims=True)
    leaving, entering = (np.minimum(slack[:, None] + sign * constraints.T, 0).sum(axis=2) - now for sign in (-1, 1))
    allowed = np.outer(sizes > 1, sizes > 0) & ~np.eye(len(sizes), dtype=bool)
    return (leaving[:, :, None] + entering.T) * allowed[:, None]
