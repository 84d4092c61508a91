"""Fair k-means that checks the reported groups against the features."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from rfc.checks import Categories, Matrix
from rfc.clustering import lloyd
from rfc.clustering.assignment import fair_labels
from rfc.clustering.assignment.prices import Dual, sample_by_group, share_constraints
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.fair_kmeans import FairKMeans
from rfc.clustering.geometry import cluster_means
from rfc.clustering.kmeans import Points, View
from rfc.clustering.robust.estimate import Assessment, Smoother, assess
from rfc.spec.values import Share, must

_MOST_STEPS = 3  # k-means on the shifted rows starts the centres close to where they end
_DOUBT_SLACK = 1.25
_STARTS = 3
_START_ROWS = 10_000


@dataclass(kw_only=True, repr=False, eq=False)
class RobustFairKMeans(FairKMeans):
    """Fair k-means that **overrules some self-reported groups** internally, where the features contradict them.

    Reports that stay in doubt are spread evenly. Where the features pick out under two groups, this is `FairKMeans`.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    delta, n_init, max_iter, tol : see `FairKMeans`
    init : array-like of shape (n_clusters, n_features), default=None
        As there, but only where the defence is off.
    confidence : float, default=0.7
        A report is overruled if this share of similar rows report one other group, and if the features pick out both
        groups.
    max_overruled : float, default=0.5
        The largest share of any group that is overruled.
    min_size : float, default=0.8
        The least size of a cluster, as a share of the mean size.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    n_iter_ : int
        The iterations that ran.
    overruled_, n_overruled_ : ndarray of shape (n_rows,), and int
        A mask of the overruled rows and their number.
    defended_ : bool
        False where it is `FairKMeans`.
    fractional_cost_, fractional_counts_, inertia_, offsets_, attributes_ : see `FairKMeans`
        Only then, and as there.
    group_columns_ : list of str
        The names of the protected columns, if it was given a DataFrame.

    Examples
    --------
    >>> model = RobustFairKMeans(2, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    confidence: Annotated[float, Field(gt=0.5, lt=1), must("above 0.5 and below 1")] = 0.7
    max_overruled: Share = 0.5
    min_size: Share = 0.8

    name = "robust-kmeans"
    places_rows = takes_attributes = False

    def memory(self, X: Matrix, n_groups: int) -> int:
        return super().memory(X, n_groups + 1) + X.shape[0] * 64 * n_groups + Smoother.memory(X.shape[0])

    def _analyse(self, X: np.ndarray) -> Seeder:
        points = Points(X, self.n_clusters)
        return partial(self._seed_defence, points, Smoother(points.full.X))

    def _seed_defence(self, points: Points, smoother: Smoother, seed: int) -> Query:
        return partial(self._defend, points, smoother, self._seed(points, seed), seed)

    def _defend(self, points: Points, smoother: Smoother, plain: Query, seed: int, groups: Categories) -> Clustering:
        reports = groups.codes
        found = assess(smoother, reports, self.confidence, self.max_overruled)
        overruled, defended = found.groups != reports, bool(found.recognisable.any())
        result = self._cluster_checked(points, found, seed) if defended else plain(groups)
        notes = {"overruled": int(overruled.sum()), "doubtful": int(found.doubtful.sum()), "defended": defended}
        fitted = {"overruled_": overruled, "n_overruled_": notes["overruled"], "defended_": defended}
        return replace(result, attributes={**result.attributes, **fitted}, notes=notes)

    def _cluster_checked(self, points: Points, found: Assessment, seed: int) -> Clustering:
        k, rng = self.n_clusters, np.random.default_rng([seed, 1])
        # Clusters that form on what the groups have in common need few rows moved, which leaves little to exploit.
        X = (
            points.reduced.X
            - (cluster_means(points.reduced.X, found.groups) * found.recognisable[:, None])[found.groups]
        )
        view = View.of(X)
        kinds, strata = np.unique(2 * found.groups + found.doubtful, return_inverse=True)
        # Most of the slack is kept for the errors of the estimate.
        quotas = share_constraints(np.bincount(found.groups), self.delta / 4)[:, kinds // 2]
        # Lies that pass are among the doubtful reports, so no cluster may take much more than its share of those.
        caps = (_DOUBT_SLACK * np.bincount(strata)[:, None] / len(X) - np.eye(len(kinds)))[kinds % 2 == 1]
        constraints = np.vstack([quotas, caps, np.ones(len(kinds))])
        floors = np.r_[np.zeros(len(constraints) - 1), self.min_size * len(X) / k]
        start = lloyd.best_of_starts(X[rng.permutation(len(X))[: max(_START_ROWS, 50 * k)]], k, _STARTS, rng)[1]
        rows, weights = sample_by_group(strata)
        sample = view.subset(rows)
        dual = Dual(sample.costs(start), strata[rows], weights, constraints, floors)
        centres, n_iter = self._descend(dual, sample, dual.soft_means(sample.X), min(self.max_iter, _MOST_STEPS))
        if len(sample.X) < len(X):
            dual.use_rows(view.costs(centres), strata, np.ones_like(weights))
        labels, _ = fair_labels(dual)
        return Clustering(
            labels, {"cluster_centers_": cluster_means(points.full.X, labels, k) + points.mean, "n_iter_": n_iter}
        )
