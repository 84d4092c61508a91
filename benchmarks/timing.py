"""What the benchmarks share. A unit is one `KMeans(n_clusters=k, n_init=10)` fit on one thread."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from rfc._util.threads import limit_threads


def seconds(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    with limit_threads():
        start = time.perf_counter()
        work(*args, **kwargs)
        return time.perf_counter() - start


def unit(X: np.ndarray, k: int, seed: int) -> float:
    return seconds(KMeans(n_clusters=k, n_init=10, random_state=seed).fit, X)


def peak_gb() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def with_random_liars(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The groups after 15% of the rows report one at random."""
    reported = groups.copy()
    liars = rng.permutation(len(groups))[: int(0.15 * len(groups))]
    reported[liars] = rng.choice(np.unique(groups), len(liars))
    return reported
