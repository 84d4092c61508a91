"""Scalable fairlet decomposition (Backurs et al., 2019)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from rfc._util.errors import InputError, Refusal
from rfc.checks import Categories
from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.clustering.geometry import leading_components, squared_norms
from rfc.clustering.sfd import fairlets
from rfc.clustering.sfd.kmedoids import k_medoids
from rfc.clustering.trees import Tree, shifted_grid, two_means_splits
from rfc.spec.values import Count, Flag, must

_COMPONENTS = 32
_MAX_FAIRLETS = 5_000  # k-medoids holds all their distances


@dataclass(kw_only=True, repr=False, eq=False)
class FairletClustering(BuiltInClusterer):
    """Cluster small balanced sets of rows, called fairlets, for two groups.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    p, q : int, default=2 and 5
        In every cluster the smaller group is at least p/q of the larger.
    published : bool, default=False
        Send each row to its nearest centre, as the attack paper's code does, which discards that guarantee.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    fairlets_ : ndarray of shape (n_rows,)
        Each row's fairlet.

    Examples
    --------
    >>> model = FairletClustering(2, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    p: Count = 2
    q: Annotated[int, Field(ge=1, le=10**9), must(f"a whole number from 1 to {10**9}")] = 5
    published: Flag = False

    @property
    def name(self) -> str:
        return "sfd-published" if self.published else "sfd"

    def _check_params(self) -> None:
        super()._check_params()
        if self.p > self.q:
            raise InputError(f"p must not exceed q, but p = {self.p} and q = {self.q}")

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        if len(groups.names) > 2:
            raise Refusal(
                f"{self.name} takes two groups, not {len(groups.names)}; fair-kmeans, kfc and fsc take any number"
            )
        few, many = sorted(groups.counts.tolist())
        if few * self.q < many * self.p:
            raise Refusal(
                f"groups of {few:,} and {many:,} rows are too lopsided for {self.name} with "
                f"p/q = {self.p}/{self.q}; p=1 and q={math.ceil(many / few)} would work"
            )

    def _analyse(self, X: np.ndarray) -> Seeder:
        X = X - X.mean(axis=0)
        return partial(self._seed, X if self.published else leading_components(X, _COMPONENTS))

    def _seed(self, X: np.ndarray, seed: int) -> Query:
        grid = shifted_grid(X, np.random.default_rng([seed, 0])) if self.published else None
        return partial(self._cluster, X, grid, seed)

    def _cluster(self, X: np.ndarray, grid: Tree | None, seed: int, groups: np.ndarray) -> Clustering:
        rng = np.random.default_rng([seed, 1])
        tree = grid or _pairing_tree(X, groups)
        places, starts = fairlets.decompose(tree.depths, groups[tree.order], int(self.p), int(self.q))
        members, sizes = tree.order[places], np.diff(starts)
        fairlet = np.empty(len(X), np.intp)
        fairlet[members] = np.repeat(np.arange(len(sizes)), sizes)
        sample = np.arange(len(sizes))
        if len(sample) > _MAX_FAIRLETS:
            sample = rng.choice(len(sample), _MAX_FAIRLETS, replace=False)
        if self.published:
            labels = self._nearest_medoid(X, fairlets.medoids(X, members, starts, sample), rng)
        else:
            centroids = sparse.csr_array((np.repeat(1 / sizes, sizes), members, starts)) @ X
            labels = self._nearest_medoid(centroids, sample, rng)[fairlet]
        return Clustering(labels, {"fairlets_": fairlet})

    def _nearest_medoid(self, points: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        centres = points[among[k_medoids(points[among], self.n_clusters, rng)]]
        return (squared_norms(centres) - 2 * (points @ centres.T)).argmin(axis=1)


as_published = partial(FairletClustering, published=True)


def _pairing_tree(X: np.ndarray, groups: np.ndarray) -> Tree:
    """A tree in which the two groups' counterparts are neighbours.

    In many dimensions a grid isolates every row at once, so that fairlets follow row order. A tree on the plain
    features parts the groups at its root whenever they look different, and then pairs them blindly. Shifting a
    group does not change which pairing has the least squared distance, so the means are made to coincide.
    """
    means = np.array([(groups == group) @ X / np.sum(groups == group) for group in (0, 1)])
    return Tree(*two_means_splits(X - means[groups]))
