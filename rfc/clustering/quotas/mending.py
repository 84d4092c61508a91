"""Mending what rounding broke, a row at a time. It nearly always works, and is far quicker than an integer program."""

import numpy as np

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
    order = np.argsort(labels * n_kinds + dual.groups, kind="stable")
    members = np.split(order, table.cumsum()[:-1])  # of each cell, who have not moved

    def further(cell: int) -> np.ndarray:
        own = dual.costs[members[cell]] + _PRICED * dual.spread * prices[cell % n_kinds]
        return own - own[:, [cell // n_kinds]]

    cheapest = np.array([further(cell).min(axis=0, initial=np.inf) for cell in range(table.size)])
    for _ in range(2 * table.size):
        slack = table @ constraints.T
        if (slack >= -ROUNDING).all():
            return labels
        gains = _gains(slack, constraints, table.sum(axis=1)).reshape(table.size, k)
        rates = np.divide(cheapest, gains, out=np.full(gains.shape, np.inf), where=gains > ROUNDING)
        if rates.min() == np.inf:
            break
        cell, target = divmod(int(rates.argmin()), k)
        source, kind = divmod(cell, n_kinds)
        at = further(cell)[:, target].argmin()
        labels[members[cell][at]] = target
        table[[source, target], kind] += -1, 1
        members[cell] = np.delete(members[cell], at)
        cheapest[cell] = further(cell).min(axis=0, initial=np.inf)
    return None


def _gains(slack: np.ndarray, constraints: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By how much a move lowers the summed shortfall of the rules, shape (from, kind, to). 0 if it is not allowed."""
    now = np.minimum(slack, 0).sum(axis=1, keepdims=True)
    leaving, entering = (np.minimum(slack[:, None] + sign * constraints.T, 0).sum(axis=2) - now for sign in (-1, 1))
    allowed = np.outer(sizes > 1, sizes > 0) & ~np.eye(len(sizes), dtype=bool)
    return (leaving[:, :, None] + entering.T) * allowed[:, None]
