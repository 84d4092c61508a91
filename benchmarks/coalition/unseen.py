"""Six more small fair clusterers, written after the search was final. They show how it does on designs new to it."""

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.coalition.victims import lloyd, ranks_within


def _start(X: np.ndarray) -> np.ndarray:
    """Three centres along the third column."""
    return X.mean(axis=0) + np.outer([-1, 0, 1], np.eye(X.shape[1])[2])


def reweighting(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """k-means, with less weight on a column the more its mean differs between the groups."""
    means = np.array([X[groups == group].mean(axis=0) for group in np.unique(groups)])
    weighted = X / X.std(axis=0) * np.exp(-4 * np.ptp(means, axis=0) / X.std(axis=0))
    return lloyd(weighted, _start(weighted))


def whitening(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each group gets zero mean and unit covariance. The clusters are an inner ball and two halves of the rest."""
    white = np.empty_like(X)
    for group in np.unique(groups):
        centred = X[groups == group, :3] - X[groups == group, :3].mean(axis=0)
        spreads, axes = np.linalg.eigh(centred.T @ centred / len(centred) + 1e-6 * np.eye(3))
        white[groups == group, :3] = centred @ (axes / np.sqrt(spreads)) @ axes.T
    return np.where((white[:, :3] ** 2).sum(axis=1) < 1.6, 0, 1 + (white[:, 0] > 0))


def ranges(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """The second column is scaled to each group's range from the 5th to the 95th percentile, and cut in four."""
    scores = np.empty(len(X))
    for group in np.unique(groups):
        low, high = np.percentile(X[groups == group, 1], [5, 95])
        scores[groups == group] = (X[groups == group, 1] - low) / (high - low or 1)
    return np.digitize(scores, [0.3, 0.5, 0.7])


def draft(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """In a random order, each of three fixed centres takes the nearest third of every group from those who are left."""
    labels, distances = np.full(len(X), -1), cdist(X, [[-2, 0, 0, 0, 0], [1, -2, 0, 0, 0], [2, 1, 0, 0, 0]])
    for turn, centre in enumerate(np.random.default_rng(seed).permutation(3)):
        left = np.flatnonzero(labels < 0)
        labels[left[ranks_within(distances[left, centre], groups[left]) < 1 / (3 - turn)]] = centre
    return labels


def landmarks(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """People are compared with their own group in the cell of the nearest of eight random rows, and put in thirds."""
    cells = cdist(X, X[np.random.default_rng(seed).choice(len(X), 8, replace=False)]).argmin(axis=1)
    return (3 * ranks_within(X[:, 0] + X[:, 3], groups * 8 + cells)).astype(int)


def pooling(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Halves by rank within each group, but groups of under 19% of the rows are ranked with the largest."""
    sizes = np.bincount(groups)
    pooled = np.where(sizes[groups] < 0.19 * len(X), sizes.argmax(), groups)
    return (ranks_within(X[:, 0], pooled) > 0.5).astype(int)


# Each with its groups' shares of the rows.
UNSEEN = {
    reweighting: (0.7, 0.3),
    whitening: (0.7, 0.3),
    ranges: (0.6, 0.4),
    draft: (0.5, 0.3, 0.2),
    landmarks: (0.7, 0.3),
    pooling: (0.5, 0.3, 0.2),
}
