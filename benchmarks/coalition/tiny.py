"""The count beside brute force, on tables of 14 rows."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

import rfc
from rfc.clustering import make

_ROWS, _TABLES, _MOST = 14, 20, 4


def compare(clusterers: Sequence[str]) -> bool:
    print("| Clusterer | Tables that can be broken | Same count | More, or none found |", "|---" * 4 + "|", sep="\n")
    missed = 0
    for name in clusterers:
        tried = [_counts(name, seed) for seed in range(_TABLES)]
        counts = [(least, found) for least, found in tried if least]
        same = sum(least == found for least, found in counts)
        missed += len(counts) - same
        print(f"| {name} | {len(counts)} | {same} | {len(counts) - same} |", flush=True)
    print()
    return not missed


def _counts(name: str, seed: int) -> tuple[int | None, int | None]:
    """The victim's seed is fixed, so that the fewest liars are well defined."""
    X, groups = np.random.default_rng(seed).normal(size=(_ROWS, 2)), np.arange(_ROWS) % 2
    cluster = make(name, n_clusters=2, random_state=0).prepare(X).cluster
    floor = 0.7 * rfc.metrics.balance(cluster(groups), sensitive_features=groups)
    least = _brute_force(cluster, groups, floor)
    if not least:
        return None, None
    options = {"floor": floor, "seeds": 1, "budget": 1, "replays": 1, "precision": 0.9, "workers": 0}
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
