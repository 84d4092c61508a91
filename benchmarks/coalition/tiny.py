"""The count beside brute force, on tables of 14 rows."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

import rfc
from benchmarks import pages
from benchmarks.coalition.cases import CLUSTERERS
from rfc.clustering import make

_ROWS, _TABLES, _MOST = 14, 20, 4


def compare() -> bool:
    tried = [_counts(name, seed) for name in CLUSTERERS for seed in range(_TABLES)]
    counts = [(least, found) for least, found in tried if least]
    same = sum(least == found for least, found in counts)
    said = f"The search finds the true minimum on {same} of the {len(counts)} tables that can be broken."
    print(said)
    pages.put_measured(pages.FINDINGS, "tiny", said)
    return same == len(counts)


def _counts(name: str, seed: int) -> tuple[int | None, int | None]:
    """The victim's seed is fixed, so that the fewest liars are well defined."""
    X, groups = np.random.default_rng(seed).normal(size=(_ROWS, 2)), np.arange(_ROWS) % 2
    cluster = make(name, n_clusters=2, random_state=0).prepare(X).cluster
    floor = 0.7 * rfc.metrics.balance(cluster(groups), sensitive_features=groups)
    least = _brute_force(cluster, groups, floor)
    if not least:
        return None, None
    options = {"floor": floor, "seeds": 1, "replays": 1, "scattered": False, "workers": 0}
    found = rfc.smallest_coalition(lambda X, groups, seed: cluster(groups), X, sensitive_features=groups, **options)
    return least, found.liars


def _brute_force(cluster: Callable[[np.ndarray], np.ndarray], groups: np.ndarray, floor: float) -> int | None:
    for rows in (rows for size in range(1, _MOST + 1) for rows in combinations(range(_ROWS), size)):
        try:
            labels = cluster(groups ^ np.isin(range(_ROWS), rows))
        except rfc.Refusal:
            continue
        if rfc.metrics.balance(labels, sensitive_features=groups) < floor:
            return len(rows)
    return None
