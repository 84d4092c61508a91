"""Fair k-center (Harb and Lam, 2020)."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from rfc._util import stages
from rfc._util.errors import SolverError
from rfc.clustering.assignment import fair_labels
from rfc.clustering.assignment.prices import Dual, sample_by_group, share_constraints
from rfc.clustering.assignment.radius import least_radius, lower_bound, usable
from rfc.clustering.assignment.rounding import round_at_random
from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.spec.values import Flag, Share


@dataclass(kw_only=True, repr=False, eq=False)
class FairKCenter(BuiltInClusterer):
    """Farthest-first centres, and a fair assignment within the least radius that allows one.

    The assignment has the least total distance within the radius, and rounding moves each count by less than one row.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    delta : float, default=0.1
        The slack. A group with overall share r makes up r (1 - delta) to r / (1 - delta) of every cluster.
    published : bool, default=False
        Take any feasible assignment instead, and round it at random, as the attack paper's code does.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    radius_ : float
        The furthest that a row may be from its centre.
    fractional_cost_, fractional_counts_ : float, and ndarray of shape (n_clusters, n_groups)
        Unless published: the total distance before rounding, and the rows of each cluster and group then.

    Examples
    --------
    >>> model = FairKCenter(2, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    delta: Share = 0.1
    published: Flag = False

    @property
    def name(self) -> str:
        return "kfc-published" if self.published else "kfc"

    def _analyse(self, X: np.ndarray) -> Seeder:
        return partial(self._seed, X.copy())

    def _seed(self, X: np.ndarray, seed: int) -> Query:
        centres, distances = _farthest_first(X, self.n_clusters, np.random.default_rng([seed, 0]))
        return partial(self._cluster, X[centres], distances, seed)

    def _cluster(self, centres: np.ndarray, distances: np.ndarray, seed: int, groups: np.ndarray) -> Clustering:
        rng = np.random.default_rng([seed, 1])
        constraints = share_constraints(np.bincount(groups), self.delta)
        radius, likely = lower_bound(distances, groups, constraints)
        if likely and not self.published:
            with suppress(SolverError):
                return self._cheapest(centres, distances, groups, constraints, radius)
        radius, flow, supply_of_row = least_radius(distances, groups, constraints, radius, rng)
        if self.published:
            labels = round_at_random(flow, supply_of_row, rng)
            return Clustering(labels, {"cluster_centers_": centres.copy(), "radius_": radius})
        return self._cheapest(centres, distances, groups, constraints, radius)

    def _cheapest(
        self, centres: np.ndarray, distances: np.ndarray, groups: np.ndarray, constraints: np.ndarray, radius: float
    ) -> Clustering:
        costs = np.where(usable(distances, groups) <= radius, distances, np.inf)
        rows, weights = sample_by_group(groups)
        sample = costs[rows]
        if len(sample) < len(costs):
            # It may lack the few rows that make an outlier's cluster fair, and prices would then rise without end.
            sample = np.where(np.isfinite(sample), sample, distances[rows] + radius)
        dual = Dual(sample, groups[rows], weights, constraints)
        dual.use_rows(costs, groups, np.ones_like(weights))
        labels, fractional = fair_labels(dual)
        return Clustering(labels, fractional | {"cluster_centers_": centres.copy(), "radius_": radius})


as_published = partial(FairKCenter, published=True)


def _farthest_first(X: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows chosen as centres, and every row's distance to each."""
    centres, distances = np.empty(k, np.intp), np.empty((len(X), k), order="F")
    nearest = np.full(len(X), np.inf)
    for c in range(k):
        centres[c] = nearest.argmax() if c else rng.integers(len(X))
        distances[:, c] = cdist(X[[centres[c]]], X)[0]
        np.minimum(nearest, distances[:, c], out=nearest)
        stages.report("choosing centres", c + 1, k)
    return centres, distances
