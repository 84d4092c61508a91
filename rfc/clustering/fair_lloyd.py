"""Socially fair k-means (Ghadiri, Samadi and Vempala, 2021)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rfc._util import stages
from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.clustering.geometry import nearest_centres, squared_norms
from rfc.clustering.kmeans import Points
from rfc.clustering.minimax import GroupCosts
from rfc.metrics.costs import cluster_sums
from rfc.spec.values import Count, Share


@dataclass(kw_only=True, repr=False, eq=False)
class FairLloyd(BuiltInClusterer):
    """k-means that minimises the largest of the groups' mean squared distances to their centres.

    From group-blind clusters, it alternates the centres that are best for the worst-off group with sending each row to
    its nearest centre. It evens out the groups' costs, and does nothing for their shares of a cluster.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    n_init : int, default=10
        The group-blind k-means runs whose best gives the start.
    max_iter, tol : int and float, default=100 and 1e-4
        It stops after this many iterations, or once one gains under this share of the largest cost.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Each is a weighted mean of its groups' means.
    group_costs_ : ndarray of shape (n_groups,)
        Each group's mean squared distance to those centres, in sorted group order.
    group_weights_ : ndarray of shape (n_groups,)
        The groups' weights in every centre, which sum to 1.
    inertia_ : float
        The summed squared distances from the rows to their centres.
    n_iter_ : int
        The iterations that ran.

    Examples
    --------
    >>> model = FairLloyd(1).fit([[0], [0], [0], [4]], sensitive_features=["f", "f", "f", "m"])
    >>> model.cluster_centers_.round(3).tolist(), model.group_costs_.round(3).tolist()
    ([[2.0]], [4.0, 4.0])
    """

    n_init: Count = 10
    max_iter: Count = 100
    tol: Share = 1e-4

    name = "fair-lloyd"

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, Points(X, self.n_clusters))

    def _seed(self, points: Points, seed: int) -> Query:
        labels, centres, _ = points.blind_clusters(points.start(None, self.n_clusters, self.n_init, seed))
        return partial(self._cluster, points, labels, centres - points.mean)

    def _cluster(self, points: Points, labels: np.ndarray, centres: np.ndarray, groups: np.ndarray) -> Clustering:
        X, sizes = points.full.X, np.bincount(groups)
        shape, norms = (self.n_clusters, len(sizes)), np.bincount(groups, points.full.panels.norms) / sizes
        cells, n_cells = labels * len(sizes) + groups, self.n_clusters * len(sizes)
        sums, largest = cluster_sums(X, cells, np.ones(len(X)), n_cells), np.inf
        for n_iter in range(1, self.max_iter + 1):
            counts = np.bincount(cells, minlength=n_cells).reshape(shape)
            found = GroupCosts.of(counts, sums.reshape(*shape, -1), norms).fairest()
            centres = centres.copy()
            centres[counts.any(axis=1)] = found.centres  # an empty cluster keeps its own
            labels = nearest_centres(points.full.costs(centres).T)
            before, cells = cells, labels * len(sizes) + groups
            gain, largest, moved = largest - found.costs.max(), found.costs.max(), np.flatnonzero(cells != before)
            if not len(moved) or gain <= self.tol * largest:
                break
            rows, ones = X[moved], np.ones(len(moved))
            sums += cluster_sums(rows, cells[moved], ones, n_cells) - cluster_sums(rows, before[moved], ones, n_cells)
            stages.report("moving centres", n_iter, self.max_iter)
        fitted = {"cluster_centers_": centres + points.mean, "group_weights_": found.weights, "n_iter_": n_iter}
        return Clustering(labels, fitted, further=partial(_costs, X, centres, labels, groups))


def _costs(X: np.ndarray, centres: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> dict[str, object]:
    totals = np.bincount(groups, squared_norms(X - centres[labels]))
    return {"group_costs_": totals / np.bincount(groups), "inertia_": float(totals.sum())}
