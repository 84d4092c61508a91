"""k-medoids by FasterPAM (Schubert and Rousseeuw, 2021)."""

import numpy as np
from scipy.linalg.blas import ssyrk

from rfc._util.compiled import kernel
from rfc.clustering.geometry import squared_norms, unit_of


def k_medoids(X: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of k rows of X such that no single swap lowers the total distance to the nearest one."""
    if len(X) <= k:
        return np.arange(len(X))
    # Swaps are tried in row order, and sorted rows would make that a poor search.
    shuffled = rng.permutation(len(X))
    distances = _distances(X[shuffled])
    if k == 1:
        return shuffled[[distances.sum(axis=1).argmin()]]
    return shuffled[_swap_until_stable(distances, np.arange(k))]


def _distances(X: np.ndarray) -> np.ndarray:
    """All distances, in single precision and in units of the largest norm, which keeps them in range."""
    X = X - X.mean(axis=0)
    X = (X / unit_of(np.sqrt(squared_norms(X).max()))).astype(np.float32)
    return _from_gram(ssyrk(1.0, X.T, trans=1).T)


@kernel(fastmath=True)
def _from_gram(gram: np.ndarray) -> np.ndarray:
    """Turn the lower triangle of a Gram matrix into all distances, in place."""
    n = len(gram)
    norms = np.empty(n, np.float32)
    for i in range(n):
        norms[i] = gram[i, i]
    for i in range(n):
        line = gram[i]
        for j in range(i + 1):
            line[j] = np.sqrt(max(norms[i] + norms[j] - line[j] - line[j], np.float32(0)))
    for top in range(0, n, 32):  # mirror in bands that stay in cache
        for i in range(top, n):
            for j in range(top, min(top + 32, i)):
                gram[j, i] = gram[i, j]
    return gram


@kernel()
def _swap_until_stable(distances: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    n, k = len(distances), len(medoids)
    nearest, second = np.empty(n, np.int64), np.empty(n, np.int64)
    to_nearest, to_second = np.empty(n, np.float32), np.empty(n, np.float32)
    for row in range(n):
        _rank(distances, medoids, row, nearest, second, to_nearest, to_second)
    removal, change, affected = np.empty(k), np.empty(k), np.empty(n, np.int64)
    candidate, unchanged = 0, 0
    while unchanged < n:
        if not unchanged:
            removal[:] = 0.0  # the cost of dropping each medoid with nothing in its place
            for row in range(n):
                removal[nearest[row]] += np.float64(to_second[row]) - to_nearest[row]
        candidate, unchanged = (candidate + 1) % n, unchanged + 1
        line = distances[candidate]
        # Collecting the few rows that the candidate concerns needs no branch, which is twice as fast.
        count = 0
        for row in range(n):
            affected[count] = row
            count += line[row] < to_second[row]
        gain = 0.0
        for slot in range(k):
            change[slot] = removal[slot]
        for row in affected[:count]:
            new, old = np.float64(line[row]), np.float64(to_nearest[row])
            gain += min(new - old, 0.0)
            change[nearest[row]] += max(new, old) - to_second[row]
        slot = int(change.argmin())
        if change[slot] + gain < -1e-9:
            medoids[slot], unchanged = candidate, 0
            for row in range(n):
                if nearest[row] == slot or second[row] == slot or line[row] < to_second[row]:
                    _rank(distances, medoids, row, nearest, second, to_nearest, to_second)
    return medoids


@kernel()
def _rank(
    distances: np.ndarray,
    medoids: np.ndarray,
    row: int,
    nearest: np.ndarray,
    second: np.ndarray,
    to_nearest: np.ndarray,
    to_second: np.ndarray,
) -> None:
    """Record one row's two nearest medoids."""
    first_slot = second_slot = 0
    first_distance = second_distance = np.inf
    for slot in range(len(medoids)):
        distance = distances[medoids[slot], row]
        if distance < first_distance:
            second_slot, second_distance = first_slot, first_distance
            first_slot, first_distance = slot, distance
        elif distance < second_distance:
            second_slot, second_distance = slot, distance
    nearest[row], to_nearest[row] = first_slot, first_distance
    second[row], to_second[row] = second_slot, second_distance
