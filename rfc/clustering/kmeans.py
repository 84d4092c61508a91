"""The group-blind control, whose centres are also where fair k-means starts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rfc.clustering import lloyd
from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.clustering.geometry import leading_components, squared_norms
from rfc.spec.values import Count

_START_ROWS = 20_000
_LEAST_COMPONENTS = 64


class View(NamedTuple):
    """Rows near the origin, where the expanded square of a distance keeps its digits, and their squared norms."""

    X: np.ndarray
    norms: np.ndarray

    def subset(self, rows: np.ndarray | slice) -> "View":
        return View(self.X[rows], self.norms[rows])

    def costs(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances, shape (n_rows, n_centres)."""
        costs = self.X @ (-2 * centres).T
        costs += squared_norms(centres)
        costs += self.norms[:, None]
        return costs


class Points:
    """The centred features, in full and in the few principal components where most iterations run."""

    def __init__(self, X: np.ndarray, k: int) -> None:
        self.mean = X.mean(axis=0)
        X = X - self.mean
        self.full = View(X, squared_norms(X))
        # The full norms keep costs, and so relative gains, on the same scale in both views.
        self.reduced = View(leading_components(X, max(_LEAST_COMPONENTS, 2 * k)), self.full.norms)

    def blind_centres(self, k: int, n_init: int, seed: int) -> np.ndarray:
        """The centres, in the reduced view, of the best of `n_init` k-means runs on a sample."""
        rng = np.random.default_rng(seed)
        X, size = self.reduced.X, max(_START_ROWS, 50 * k)
        return lloyd.best_of_starts(X if len(X) <= size else rng.choice(X, size, replace=False), k, n_init, rng)[1]


@dataclass(kw_only=True, repr=False, eq=False)
class GroupBlindKMeans(BuiltInClusterer):
    """k-means that ignores the groups, so that no lie can move it.

    Args:
        n_clusters, random_state, n_threads: The number of clusters, the seed, and the threads for BLAS and OpenMP.
        n_init: The k-means runs whose best is kept.

    Attributes:
        labels_, n_features_in_: Each row's cluster, shape (n_rows,), and the number of columns of X.
        cluster_centers_: Shape (n_clusters, n_features).
    """

    n_init: Count = 10

    name = "kmeans"

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, Points(X, self.n_clusters))

    def _seed(self, points: Points, seed: int) -> Query:
        start = points.reduced.costs(points.blind_centres(self.n_clusters, self.n_init, seed)).argmin(axis=1)
        X = points.full.X
        # A cluster is empty only where the data has fewer than k distinct rows.
        means = [X[start == c].mean(axis=0) if (start == c).any() else X[0] for c in range(self.n_clusters)]
        labels, centres = lloyd.refine(X, np.array(means))
        return partial(self._cluster, labels, centres + points.mean)

    def _cluster(self, labels: np.ndarray, centres: np.ndarray, groups: np.ndarray) -> Clustering:
        return Clustering(labels.copy(), {"cluster_centers_": centres.copy()})
