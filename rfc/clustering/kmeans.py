"""The group-blind control, whose centres are also where fair k-means starts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfc.checks import Attribute, Categories, MatrixLike
from rfc.clustering import lloyd
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.geometry import leading_basis, squared_norms
from rfc.clustering.placing import PlacingKMeans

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
        self._basis = leading_basis(X, max(_LEAST_COMPONENTS, 2 * k))
        self.reduced = View(X if self._basis is None else X @ self._basis, self.full.norms)

    def start(self, init: ArrayLike | None, k: int, n_init: int, seed: int) -> np.ndarray:
        """Centres in the reduced view: those of `init`, or of the best of `n_init` k-means runs on a sample."""
        if init is not None:
            centres = np.asarray(init, float) - self.mean
            return centres if self._basis is None else centres @ self._basis
        rng = np.random.default_rng(seed)
        X, size = self.reduced.X, max(_START_ROWS, 50 * k)
        return lloyd.best_of_starts(X if len(X) <= size else rng.choice(X, size, replace=False), k, n_init, rng)[1]

    def blind_clusters(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The labels, centres and cost that k-means reaches from there."""
        nearest, X = self.reduced.costs(start).argmin(axis=1), self.full.X
        # A cluster is empty only where the data has fewer than k distinct rows, or none near a given centre.
        means = [X[nearest == c].mean(axis=0) if (nearest == c).any() else X[0] for c in range(len(start))]
        labels, centres = lloyd.refine(X, np.array(means))
        return labels, centres + self.mean, float(squared_norms(X - centres[labels]).sum())


@dataclass(kw_only=True, repr=False, eq=False)
class GroupBlindKMeans(PlacingKMeans):
    """k-means that ignores the groups, so that no lie can move it.

    Args:
        n_clusters, random_state, n_threads: The number of clusters, the seed, and the threads for BLAS and OpenMP.
        init: Centres to start from, such as an earlier fit's, whose numbers the clusters then keep.
        n_init: Without those, the k-means runs whose best is kept.

    Attributes:
        labels_, n_features_in_: Each row's cluster, shape (n_rows,), and the number of columns of X.
        cluster_centers_: Shape (n_clusters, n_features).
        inertia_: The summed squared distances from the rows to their centres.
        groups_, offsets_, attributes_: As in `FairKMeans`. The offsets are all 0.
    """

    name = "kmeans"

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, Points(X, self.n_clusters))

    def _seed(self, points: Points, seed: int) -> Query:
        return partial(
            self._cluster, *points.blind_clusters(points.start(self.init, self.n_clusters, self.n_init, seed))
        )

    def _cluster(self, labels: np.ndarray, centres: np.ndarray, cost: float, groups: Categories) -> Clustering:
        offsets = np.zeros((len(centres), sum(len(each.names) for each in groups.each)))
        fitted = {"cluster_centers_": centres.copy(), "inertia_": cost, "offsets_": offsets, "attributes_": groups.each}
        return Clustering(labels.copy(), fitted)

    def _recognise(self, X: MatrixLike, groups: ArrayLike | Categories | None, n_rows: int) -> list[Attribute]:
        return []
