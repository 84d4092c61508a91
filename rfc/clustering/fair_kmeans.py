"""k-means whose assignment step is the least-cost fair one."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from rfc._util import stages
from rfc.checks import Categories, Matrix
from rfc.clustering.assignment.prices import Dual, sample_by_group
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.clustering.kmeans import Points, Start, View
from rfc.clustering.placing import PlacingKMeans
from rfc.clustering.quotas import Quotas, Shares
from rfc.spec.values import Count, Share


@dataclass(kw_only=True, repr=False, eq=False)
class QuotaKMeans(PlacingKMeans):
    """From group-blind centres, alternate least-cost assignments under some quotas, and centre updates."""

    max_iter: Count = 100
    tol: Share = 1e-4

    @abstractmethod
    def _quotas(self, groups: Categories) -> Quotas: ...

    def memory(self, X: Matrix, n_groups: int) -> int:
        """Its loops are compiled, and make fewer arrays of that size."""
        return super().memory(X, n_groups) - 8 * X.shape[0] * (4 * self.n_clusters + 8)

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, Points(X, self.n_clusters))

    def _seed(self, points: Points, seed: int) -> Query:
        return partial(self._cluster, points, points.start(self.init, self.n_clusters, self.n_init, seed))

    def _cluster(self, points: Points, start: Start, reported: Categories) -> Clustering:
        quotas = self._quotas(reported)
        groups, known = quotas.kinds.codes, {"attributes_": quotas.kinds.each}
        if not len(quotas.floors):
            labels, centres, cost = points.blind_clusters(start)
            offsets = np.zeros((self.n_clusters, sum(len(each.names) for each in quotas.kinds.each)))
            return Clustering(labels, known | {"cluster_centers_": centres, "inertia_": cost, "offsets_": offsets})
        rows, weights = sample_by_group(groups)
        sample = points.reduced.subset(rows)
        near, order = (start.reduced, start.order) if sample is points.reduced else (None, None)
        dual = Dual(sample.costs(start.centres), groups[rows], weights, quotas.constraints, quotas.floors, order)
        means = dual.soft_means(sample.X, near)
        centres, n_iter = self._descend(dual, sample, means, self.max_iter)
        # Fewer rows or features brought the centres close cheaply. The whole data finishes the job.
        if sample is not points.full:
            if sample is not points.reduced:
                dual.use_rows(points.reduced.costs(centres), groups, np.ones_like(weights), start.order)
            means = dual.soft_means(points.full.X, start.full)
            if points.reduced is not points.full:
                centres = next(means)
                dual.use_costs(points.full.costs(centres))
            if n_iter < self.max_iter:
                centres, more = self._descend(dual, points.full, means, self.max_iter - n_iter)
                n_iter += more
        labels, fitted = quotas.finish(dual)
        for _ in range(self.n_clusters):
            if np.bincount(labels, minlength=self.n_clusters).all():
                break
            reseeded = _reseeded(points.full.X, labels, groups, self.n_clusters)
            if reseeded is None:
                break
            centres, (labels, fitted) = reseeded, quotas.assign(points.full.costs(reseeded))
        return Clustering(labels, known | fitted | {"cluster_centers_": centres + points.mean, "n_iter_": n_iter})

    def _descend(self, dual: Dual, view: View, means: Iterator[np.ndarray], max_iter: int) -> tuple[np.ndarray, int]:
        """Move the centres at least once, carrying the prices along in `dual`."""
        n_iter, gain, first = 0, np.inf, 0.0
        while n_iter == 0 or (n_iter < max_iter and gain > self.tol * abs(dual.value)):
            centres, before = next(means), dual.value
            dual.use_costs(view.costs(centres), precision=gain / 10)
            n_iter, gain = n_iter + 1, abs(before - dual.value)
            first, goal = max(first, gain), self.tol * abs(dual.value)
            # The gains shrink by about the same factor each time.
            shrunk = math.log(first / gain) / math.log(first / goal) if gain > goal > 0 else float(gain <= goal)
            stages.report(f"moving centres among {len(view.X):,} rows", max(shrunk, n_iter / max_iter), 1)
        return centres, n_iter


@dataclass(kw_only=True, repr=False, eq=False)
class FairKMeans(QuotaKMeans):
    """From group-blind centres, alternate least-cost fair assignments and centre updates.

    Iterations use a smoothed assignment. The last one is exact, and keeps the shares in whole people, or else
    the fit raises `Refusal`. A cluster that ends empty takes half of the widest one.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    delta : float, default=0.1
        The slack. A group with overall share r makes up r (1 - delta) to r / (1 - delta) of every cluster.
    init : array-like of shape (n_clusters, n_features), default=None
        Centres to start from, such as an earlier fit's, whose numbers the clusters then keep.
    n_init : int, default=10
        Without those, the group-blind k-means runs whose best gives the start.
    max_iter, tol : int and float, default=100 and 1e-4
        It stops after this many iterations, or once one gains under this share of the cost.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    inertia_ : float
        The summed squared distances from the rows to their centres.
    groups_, offsets_ : ndarray
        The groups, and what `predict` adds to a squared distance, shape (n_clusters, n_groups).
    attributes_ : tuple
        The protected attributes that those groups belong to.
    n_iter_ : int
        The iterations that ran.
    fractional_cost_ : float
        The summed squared distances before rounding.
    fractional_counts_ : ndarray of shape (n_clusters, n_groups)
        The rows of each cluster and group before rounding.
    group_columns_ : list of str
        The names of the protected columns, if it was given a DataFrame.

    Examples
    --------
    >>> model = FairKMeans(2, random_state=0).fit([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> sorted(model.cluster_centers_.round(1).ravel().tolist())
    [0.5, 8.5]
    """

    delta: Share = 0.1

    name = "fair-kmeans"

    def _quotas(self, groups: Categories) -> Quotas:
        return Shares(groups, self.delta)

    def _batch_quotas(self, groups: Categories) -> Quotas:
        return Shares(groups, self.delta, strict=False)


class NearlyFairKMeans(FairKMeans):
    """It misses the shares by under a person where `FairKMeans` refuses. For labels that only guide another method."""

    def _quotas(self, groups: Categories) -> Quotas:
        return self._batch_quotas(groups)


def _reseeded(X: np.ndarray, labels: np.ndarray, groups: np.ndarray, k: int) -> np.ndarray | None:
    """Centres for which each empty cluster has taken half of the widest one. None if the rows are all alike.

    Every group is halved by itself, so that both halves are about as fair as the whole. The spread between the groups
    is left aside, because no fair clustering could remove it.
    """
    labels = labels.copy()
    for empty in np.setdiff1d(range(k), labels):
        cells = np.unique(labels * (groups.max() + 1) + groups, return_inverse=True)[1]
        offsets = X - cluster_means(X, cells)[cells]
        spreads = np.bincount(labels, squared_norms(offsets), k)
        if spreads.max() <= 1e-20 * squared_norms(X).sum():
            return None
        rows = np.flatnonzero(labels == spreads.argmax())
        along = offsets[rows] @ randomized_svd(offsets[rows], 1, random_state=0)[2][0]
        ranks = pd.Series(along).groupby(groups[rows]).rank(method="first", pct=True).to_numpy()
        labels[rows[ranks <= 0.5]] = empty
    return cluster_means(X, labels)
