"""Fair k-means that checks the reported groups against the features."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rfc import checks
from rfc.clustering import lloyd
from rfc.clustering.assignment import fair_labels
from rfc.clustering.assignment.prices import Dual, sample_by_group, share_constraints
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.fair_kmeans import FairKMeans
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.clustering.kmeans import Points, View
from rfc.clustering.robust.estimate import Assessment, Smoother, assess
from rfc.errors import InputError

_MOST_STEPS = 3  # k-means on the shifted rows starts the centres close to where they end
_DOUBT_SLACK = 1.25
_STARTS = 3
_START_ROWS = 10_000


class RobustFairKMeans(FairKMeans):
    """Fair k-means that **overrules some self-reported groups** internally, where the features contradict them.

    A report is overruled if a share `confidence` of similar rows report one other group, and if the features pick
    out both groups. At most a share `max_overruled` of any group is. Reports that stay in doubt are spread evenly.
    Every cluster holds at least `min_size` times the mean size. Where the features pick out fewer than two groups,
    this is exactly `FairKMeans`.

    Fitted attributes: `labels_`, `cluster_centers_`, `n_iter_`, `overruled_` (a mask of the rows), `n_overruled_`, and
    `defended_`, which is false where it is `FairKMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        delta: float = 0.1,
        confidence: float = 0.7,
        max_overruled: float = 0.5,
        min_size: float = 0.8,
        n_init: int = 10,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: Any = None,
        n_threads: int = 1,
    ) -> None:
        super().__init__(
            n_clusters, delta=delta, n_init=n_init, max_iter=max_iter, tol=tol, random_state=random_state,
            n_threads=n_threads,
        )  # fmt: skip
        self.confidence = confidence
        self.max_overruled = max_overruled
        self.min_size = min_size

    @property
    def name(self) -> str:
        return "robust-kmeans"

    def memory(self, X: Any, n_groups: int) -> int:
        return super().memory(X, n_groups + 1) + X.shape[0] * 64 * n_groups + Smoother.memory(X.shape[0])

    def _check_params(self) -> None:
        super()._check_params()
        checks.share(self.max_overruled, "max_overruled")
        checks.share(self.min_size, "min_size")
        if checks.share(self.confidence, "confidence") <= 0.5:
            raise InputError(f"confidence must be above 0.5, not {self.confidence!r}")

    def _analyse(self, X: np.ndarray) -> Seeder:
        points = Points(X, self.n_clusters)
        return partial(self._seed_defence, points, Smoother(points.full.X))

    def _seed_defence(self, points: Points, smoother: Smoother, seed: int) -> Query:
        return partial(self._defend, points, smoother, self._seed(points, seed), seed)

    def _defend(self, points: Points, smoother: Smoother, plain: Query, seed: int, reports: np.ndarray) -> Clustering:
        found = assess(smoother, reports, self.confidence, self.max_overruled)
        overruled, defended = found.groups != reports, bool(found.recognisable.any())
        result = self._cluster_checked(points, found, seed) if defended else plain(reports)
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
        view = View(X, squared_norms(X))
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
        centres, n_iter = self._descend(dual, sample, min(self.max_iter, _MOST_STEPS))
        if len(sample.X) < len(X):
            dual.use_rows(view.costs(centres), strata, np.ones_like(weights))
        labels, _ = fair_labels(dual)
        return Clustering(
            labels, {"cluster_centers_": cluster_means(points.full.X, labels, k) + points.mean, "n_iter_": n_iter}
        )
