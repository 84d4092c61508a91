"""Plain k-means, compiled: scikit-learn's set-up alone would be most of an FSC query."""

import numpy as np

from rfc.clustering.compiled import kernel
from rfc.clustering.geometry import squared_norms

_MAX_ITER = 300
_TOLERANCE = 1e-4  # stop once the centres move less than this share of a feature's mean variance


def best_of_starts(X: np.ndarray, k: int, n_init: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres of the best of `n_init` runs from greedy k-means++ starts."""
    X = np.array(X, order="C")
    columns, norms, tolerance = _layout(X)
    runs = []
    for _ in range(n_init):
        start = _plus_plus(X, columns, norms, rng.random((k, 2 + int(np.log(k)))))
        runs.append(_lloyd(X, columns, norms, start, tolerance))
    labels, centres, _ = min(runs, key=lambda run: run[2])
    return labels, centres


def refine(X: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres after Lloyd's iterations from the given centres."""
    columns, norms, tolerance = _layout(X)
    return _lloyd(X, columns, norms, centres.copy(), tolerance)[:2]


def _layout(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    columns = np.array(X.T, order="C")
    return columns, squared_norms(X), _TOLERANCE * columns.var(axis=1).mean()


@kernel(fastmath={"reassoc", "nsz", "nnan"})
def _plus_plus(X: np.ndarray, columns: np.ndarray, norms: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each centre is the best of a few rows drawn in proportion to their squared distance from the others."""
    n, d = X.shape
    k, n_tries = draws.shape
    centres = np.empty((k, d))
    tried, tried_norms = np.empty((n_tries, d)), np.empty(n_tries)
    nearest = np.full(n, np.inf)
    cumulative = np.arange(1.0, n + 1)
    for centre in range(k):
        for t in range(n_tries):
            # The first centre is one uniform draw, or every start would begin in the middle of the data.
            draw = draws[centre, t if centre else 0]
            row = min(np.searchsorted(cumulative, draw * cumulative[-1]), n - 1)
            tried_norms[t] = norms[row]
            for f in range(d):
                tried[t, f] = X[row, f]
        distances = np.dot(tried, columns)
        best, least = 0, np.inf
        for t in range(n_tries):
            total, offset, line = 0.0, tried_norms[t], distances[t]
            for i in range(n):
                line[i] = min(nearest[i], max(norms[i] + offset - 2 * line[i], 0.0))
                total += line[i]
            if total < least:
                best, least = t, total
        for f in range(d):
            centres[centre, f] = tried[best, f]
        total = 0.0
        for i in range(n):
            nearest[i] = distances[best, i]
            total += nearest[i]
            cumulative[i] = total
    return centres


@kernel()
def _lloyd(
    X: np.ndarray, columns: np.ndarray, norms: np.ndarray, centres: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    n, d = X.shape
    k = len(centres)
    labels, nearest = np.full(n, -1), np.zeros(n, np.int64)
    least, products = np.empty(n), np.empty((k, n))
    sums, sizes = np.zeros((k, d)), np.zeros(k)
    shift = np.inf
    for iteration in range(_MAX_ITER + 1):
        np.dot(centres, columns, products)
        least[:] = np.inf
        for c in range(k):
            offset, line = 0.0, products[c]
            for f in range(d):
                offset += centres[c, f] ** 2
            for i in range(n):
                value = offset - 2 * line[i]
                closer = value < least[i]
                nearest[i] = c if closer else nearest[i]
                least[i] = value if closer else least[i]
        if shift <= tolerance or iteration == _MAX_ITER:
            break
        for i in range(n):
            old, new = labels[i], nearest[i]
            if old != new:
                labels[i] = new
                sizes[new] += 1
                for f in range(d):
                    sums[new, f] += X[i, f]
                if old >= 0:
                    sizes[old] -= 1
                    for f in range(d):
                        sums[old, f] -= X[i, f]
        shift = 0.0
        for c in range(k):
            if sizes[c]:
                for f in range(d):
                    mean = sums[c, f] / sizes[c]
                    shift += (mean - centres[c, f]) ** 2
                    centres[c, f] = mean
    return nearest, centres, least.sum() + norms.sum()
