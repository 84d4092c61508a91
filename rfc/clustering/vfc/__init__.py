"""Variational fair clustering (Ziko, Yuan, Granger and Ben Ayed, 2021)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.clustering.kmeans import Points
from rfc.clustering.vfc.hard import settle
from rfc.clustering.vfc.penalty import Penalty
from rfc.clustering.vfc.soft import anneal
from rfc.metrics.costs import kmeans_cost
from rfc.spec.values import Count, NotNegative, Share

_FOUR_FIFTHS = 0.8


@dataclass(kw_only=True, repr=False, eq=False)
class VariationalFairClustering(BuiltInClusterer):
    """Minimises the k-means cost plus lambda times the summed KL divergence from the overall shares to each cluster's.

    From group-blind centres, it alternates softmax assignments and centre updates. Then each row takes its likeliest
    cluster, and single rows move while that lowers the objective. Fairness is a penalty, so nothing is guaranteed.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    fairness_weight : float, default=None
        Lambda, in the units of the summed squared distances. By default it is 8 / n_clusters times the summed squared
        distances from the data's mean. A cluster of average size that holds four fifths of a group's due share then
        gains, from one more member, the mean squared distance between two rows.
    n_init : int, default=10
        The group-blind k-means runs whose best gives the start.
    max_iter, tol : int and float, default=100 and 1e-4
        Each of the two stages stops after this many centre updates, or once one gains under this share of the k-means
        cost.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The clusters' means.
    fairness_weight_ : float
        The lambda that was used.
    inertia_ : float
        The summed squared distances from the rows to their centres.
    divergence_ : float
        The summed KL divergence of the occupied clusters; infinite if one lacks a group.
    n_iter_ : int
        The centre updates that ran, in both stages.

    Examples
    --------
    >>> model = VariationalFairClustering(2, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "f", "m", "m"])
    >>> model.cluster_centers_[labels].ravel().tolist(), model.divergence_
    ([4.0, 5.0, 4.0, 5.0], 0.0)
    """

    fairness_weight: NotNegative | None = None
    n_init: Count = 10
    max_iter: Count = 100
    tol: Share = 1e-4

    name = "vfc"

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, Points(X, self.n_clusters))

    def _seed(self, points: Points, seed: int) -> Query:
        return partial(self._cluster, points, points.start(None, self.n_clusters, self.n_init, seed).centres)

    def _weight(self, scatter: float) -> float:
        """One more member lowers the divergence of m rows, which hold f of that group's due, by (1 / f - 1) / m."""
        if self.fairness_weight is not None:
            return float(self.fairness_weight)
        return 2 * scatter / self.n_clusters / (1 / _FOUR_FIFTHS - 1)

    def _cluster(self, points: Points, centres: np.ndarray, groups: np.ndarray) -> Clustering:
        view = points.full
        penalty = Penalty(self._weight(float(view.panels.norms.sum())), np.bincount(groups) / len(groups))
        labels, soft = anneal(points.reduced, groups, centres, penalty, self.max_iter, self.tol)
        centres, counts, hard = settle(view, groups, labels, self.n_clusters, penalty, self.max_iter, self.tol)
        fitted = {
            "cluster_centers_": centres + points.mean,
            "fairness_weight_": penalty.weight,
            "divergence_": penalty.divergence(counts),
            "n_iter_": soft + hard,
        }
        return Clustering(labels, fitted, further=partial(_inertia, view.X, labels))


def _inertia(X: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {"inertia_": kmeans_cost(X, labels)}
