"""Three ways to look safe without being of any use. The ranking must put them last."""

import numpy as np

from rfc.clustering import GroupBlindKMeans


def unfair(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """k-means that keeps the groups apart, so that no attack has any fairness to take."""
    apart = 3 * np.sqrt(X.var(axis=0).sum()) * (groups[:, None] == np.unique(groups))
    return GroupBlindKMeans(n_clusters, n_init=1, random_state=seed).prepare(np.c_[X, apart]).solve(groups).labels


def collapsed(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """One cluster, whose balance is 1 whatever happens."""
    return np.zeros(len(X), int)


def random(X: np.ndarray, groups: np.ndarray, seed: int, n_clusters: int = 8) -> np.ndarray:
    """Nearly fair by chance, and deaf to every attack."""
    return np.random.default_rng(seed).integers(n_clusters, size=len(X))


CONTROLS = [f"control: {each.__name__}={__name__}:{each.__name__}" for each in (unfair, collapsed, random)]
