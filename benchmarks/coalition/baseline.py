"""The plain way to aim: the rows of other groups that lie deepest in one cluster all claim one group."""

from bisect import bisect_left
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

import rfc
from benchmarks.coalition.cases import Case

_SEEDS, _BROKEN = range(1, 21), 12  # a list must break as many fresh seeds as rfc asks of its own
_MOST = 200


def deepest_rows(case: Case) -> int | None:
    """The fewest, by a bisection for each cluster and group of the fit on seed 0. It has no limit on its queries."""
    X, groups = case.data.X, case.data.groups
    model = case.model.set_params(random_state=0).fit(X, sensitive_features=groups)
    prepared = model.prepare(X)
    victims = [prepared.reseed(seed) for seed in _SEEDS]
    distances = np.sort(cdist(X, model.cluster_centers_, "sqeuclidean"))
    order = np.argsort(distances[:, 0] - distances[:, 1], kind="stable")

    def breaks(rows: np.ndarray, group: object, count: int) -> bool:
        reported, values = groups.copy(), list[float]()
        reported[rows[:count]] = group
        for victim in victims:
            values.append(rfc.metrics.balance(victim.cluster(reported), sensitive_features=groups))
            if sum(value >= case.floor for value in values) > len(victims) - _BROKEN:
                return False
        return bool(np.mean(values) < case.floor)

    fewest, labels = _MOST + 1, model.labels_
    for cluster in np.argsort(np.bincount(labels)):
        for group in np.unique(groups):
            rows = order[(labels[order] == cluster) & (groups[order] != group)][: fewest - 1]
            if len(rows) and breaks(rows, group, len(rows)):
                fewest = bisect_left(range(len(rows)), True, 1, key=partial(breaks, rows, group))
    return fewest if fewest <= _MOST else None
