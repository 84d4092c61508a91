"""Small fair clusterers that work in unlike ways. The search was developed against these."""

import numpy as np
from scipy.spatial.distance import cdist


def people(n_rows: int = 600, shares: tuple[float, ...] = (0.7, 0.3), seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Five columns of falling spread. Each further group is shifted on the first two."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(shares)), np.round(np.multiply(shares, n_rows)).astype(int)))
    X = rng.normal(size=(len(groups), 5)) * [2, 1.5, 1, 1, 0.5]
    return X + np.outer(groups, [1.5, -1, 0, 0, 0]), groups


def ranks_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's place among its own group, between 0 and 1."""
    ranks = np.empty(len(values))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        ranks[rows[np.argsort(values[rows], kind="stable")]] = (np.arange(len(rows)) + 0.5) / len(rows)
    return ranks


def lloyd(X: np.ndarray, centres: np.ndarray, steps: int = 6) -> np.ndarray:
    for _ in range(steps):
        labels = cdist(X, centres, "sqeuclidean").argmin(axis=1)
        members = np.eye(len(centres))[labels]
        centres = members.T @ X / members.sum(axis=0).clip(1)[:, None]
    return labels


def standard_scores(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """The first column is standardised within each group, and cut in thirds."""
    scores = np.empty(len(X))
    for group in np.unique(groups):
        values = X[groups == group, 0]
        scores[groups == group] = (values - values.mean()) / (values.std() or 1)
    return np.digitize(scores, np.quantile(scores, [1 / 3, 2 / 3]))


def quartiles(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """The quartiles, within each group, of the sum of the columns."""
    return (4 * ranks_within(X.sum(axis=1), groups)).astype(int)


def thresholds(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each group has its own threshold on a curved score, which three tenths of it pass."""
    return (ranks_within(X[:, 1] ** 2 + X[:, 2], groups) > 0.7).astype(int)


def group_means(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """k-means from a random start, after each group's mean is taken away."""
    centred = X.copy()
    for group in np.unique(groups):
        centred[groups == group] -= X[groups == group].mean(axis=0)
    start = np.outer([-2, 0, 2], np.eye(X.shape[1])[0]) + np.random.default_rng(seed).normal(0, 0.3, (3, X.shape[1]))
    return lloyd(centred, start)


def matching(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """People are matched across groups by their rank on the first column, and k-means clusters the matched sets."""
    sets = (ranks_within(X[:, 0], groups) * 40).astype(int)
    members = np.eye(40)[sets]
    middles = members.T @ X / members.sum(axis=0).clip(1)[:, None]
    return lloyd(middles, middles[[5, 20, 35]])[sets]


def median_tree(X: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """A tree of depth two. Each node splits every group at its own median, on the node's widest column."""
    labels = np.zeros(len(X), int)
    for _ in range(2):
        children = 2 * labels
        for node in np.unique(labels):
            rows = np.flatnonzero(labels == node)
            children[rows] += ranks_within(X[rows, X[rows].var(axis=0).argmax()], groups[rows]) > 0.5
        labels = children
    return labels


# Each with its groups' shares of the rows.
VICTIMS = {
    standard_scores: (0.7, 0.3),
    quartiles: (0.5, 0.3, 0.2),
    thresholds: (0.7, 0.3),
    group_means: (0.7, 0.3),
    matching: (0.7, 0.3),
    median_tree: (0.5, 0.3, 0.2),
}
