"""Distances and projections that several clusterers use."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import randomized_svd

from rfc.metrics.costs import cluster_sums


def squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


def unit_of(size: float) -> float:
    """What to divide by to bring that size to 1. A size of 0 stays so."""
    return size if size else 1.0


def cluster_means(X: np.ndarray, codes: np.ndarray, least: int = 0) -> np.ndarray:
    """A row for each code, and at least `least` rows. That of a code which does not occur is 0."""
    sizes = np.bincount(codes, minlength=least)
    return cluster_sums(X, codes, 1 / sizes[codes], len(sizes))


def leading_components(X: np.ndarray, n_components: int) -> np.ndarray:
    """Centred X in its leading principal components, or whole if it has no more columns than that."""
    basis = leading_basis(X, n_components)
    return X if basis is None else X @ basis


def leading_basis(X: np.ndarray, n_components: int) -> np.ndarray | None:
    """Those components as columns, or None if X is to stay whole."""
    if min(X.shape) <= n_components:
        return None
    rng = np.random.default_rng(0)
    sample = X if len(X) <= 20_000 else X[rng.choice(len(X), 20_000, replace=False)]
    return randomized_svd(sample, n_components, n_iter=3, random_state=0)[2].T


def squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Shape (n_rows, n_centres). A row's distances do not depend on the other rows, even in their last digits."""
    return cdist(X, centres, "sqeuclidean")


def nearest_centres(costs: np.ndarray) -> np.ndarray:
    """Each row's cheapest cluster, from costs of shape (n_centres, n_rows). `argmin` is slow along that axis."""
    least, labels = costs[0].copy(), np.zeros(costs.shape[1], np.intp)
    for centre, line in enumerate(costs[1:], 1):
        np.maximum(labels, centre * (line < least), out=labels)
        np.minimum(least, line, out=least)
    return labels


def matched(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both clusterings, the first renumbered so that the most rows keep their number."""
    (names, codes), earlier = np.unique(after, return_inverse=True), np.unique(before, return_inverse=True)[1]
    size = max(len(names), earlier.max() + 1)
    names = np.r_[names, np.setdiff1d(np.arange(size), names)][:size]
    overlap = np.bincount(earlier * size + codes, minlength=size * size).reshape(size, size)
    return names[linear_sum_assignment(overlap, maximize=True)[1]][earlier], after
