"""The group-blind control, whose centres are also where fair k-means starts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rfc._util.compiled import kernel
from rfc.checks import Attribute, Categories, MatrixLike
from rfc.clustering import lloyd
from rfc.clustering.assignment.softmin import Members
from rfc.clustering.base import Clustering, Query, Seeder
from rfc.clustering.geometry import leading_basis, squared_norms, unit_of
from rfc.clustering.panels import Panels
from rfc.clustering.placing import PlacingKMeans

_START_ROWS, _JUDGING_ROWS = 5_000, 20_000
_TRIES = 12  # for each centre. With the usual few, a start often misses a small cluster that is far away
_ROUNDS = 3
_LEAST_COMPONENTS = 64


class View(NamedTuple):
    """Rows near the origin, where the expanded square of a distance keeps its digits."""

    X: np.ndarray
    panels: Panels

    @classmethod
    def of(cls, X: np.ndarray, norms: np.ndarray | None = None) -> Self:
        return cls(X, Panels.of(X, squared_norms(X) if norms is None else norms))

    def subset(self, rows: np.ndarray | slice) -> "View":
        return self if isinstance(rows, slice) else View.of(self.X[rows], self.panels.norms[rows])

    def costs(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances, shape (n_rows, n_centres)."""
        return self.panels.costs(centres)


class Start(NamedTuple):
    """Group-blind centres in the reduced view, and the clusters of the rows that are nearest to them, in each view."""

    centres: np.ndarray
    reduced: Members
    full: Members
    order: np.ndarray  # the rows by those clusters, and in each by how much further the next centre is


class Points:
    """The centred features, in full and in the few principal components where most iterations run."""

    def __init__(self, X: np.ndarray, k: int) -> None:
        self.mean = X.mean(axis=0)
        X = X - self.mean
        self.full = View.of(X)
        components = max(_LEAST_COMPONENTS, 2 * k)
        self._basis = leading_basis(X, components) if self.full.panels.reads > components else None
        # The full norms keep costs, and so relative gains, on the same scale in both views.
        self.reduced = self.full if self._basis is None else View.of(X @ self._basis, self.full.panels.norms)
        size = max(_JUDGING_ROWS, 50 * k)
        rows = slice(None) if len(X) <= size else np.sort(np.random.default_rng(0).choice(len(X), size, replace=False))
        self._judging = self.reduced.subset(rows)

    def start(self, init: ArrayLike | None, k: int, n_init: int, seed: int) -> Start:
        """From `init`, or from the best of `n_init` k-means runs on a sample."""
        if init is None:
            centres = self._best_centres(k, n_init, np.random.default_rng(seed))
        else:
            centres = self._reduce(np.asarray(init, float) - self.mean)
        nearest, margins = _nearest(self.reduced.costs(centres).T)
        full, order = Members.of(self.full.X, nearest, k), np.argsort(nearest + margins / unit_of(2 * margins.max()))
        return Start(centres, full._replace(sums=self._reduce(full.sums)), full, order)

    def blind_clusters(self, start: Start) -> tuple[np.ndarray, np.ndarray, float]:
        """The labels, centres and cost that k-means reaches from there."""
        X, sizes = self.full.X, start.full.sizes[:, None]
        # A cluster is empty only where the data has fewer than k distinct rows, or none near a given centre.
        labels, centres = lloyd.refine(*self.full, np.where(sizes > 0, start.full.sums / sizes.clip(1), X[0]))
        return labels, centres + self.mean, float(squared_norms(X - centres[labels]).sum())

    def _best_centres(self, k: int, n_init: int, rng: np.random.Generator) -> np.ndarray:
        """A small sample finds the optima. A larger one tells which is best, because a few far rows sway the cost."""
        X, size = self.reduced.X, max(_START_ROWS, 50 * k)
        if len(X) <= size:
            return lloyd.best_of_starts(X, k, n_init, rng)[1]
        sample = X[rng.choice(len(X), size, replace=False)]
        for _ in range(_ROUNDS):
            found = lloyd.runs(sample, k, n_init, rng, _TRIES)
            labels, best, _ = min(found, key=lambda run: self._judging.costs(run[1]).T.min(axis=0).sum())
            # A cluster for one stray row is the luck of the sample, and nobody could make it fair.
            alone = np.bincount(labels)[labels] == 1
            if not alone.any():
                break
            sample = sample[~alone]
        return lloyd.refine(*self._judging, best)[1]

    def _reduce(self, points: np.ndarray) -> np.ndarray:
        return points if self._basis is None else points @ self._basis


@kernel()
def _nearest(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cheapest cluster, and by how much. `costs` has shape (k, n_rows)."""
    k, n = costs.shape
    nearest, margins = np.zeros(n, np.intp), np.zeros(n)
    for i in range(n if k > 1 else 0):
        least = second = np.inf
        for c in range(k):
            nearest[i] = c if costs[c, i] < least else nearest[i]
            least, second = min(least, costs[c, i]), min(second, max(least, costs[c, i]))
        margins[i] = second - least
    return nearest, margins


@dataclass(kw_only=True, repr=False, eq=False)
class GroupBlindKMeans(PlacingKMeans):
    """k-means that ignores the groups, so that no lie can move it.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    init : array-like of shape (n_clusters, n_features), default=None
        Centres to start from, such as an earlier fit's, whose numbers the clusters then keep.
    n_init : int, default=10
        Without those, the k-means runs whose best is kept.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    inertia_ : float
        The summed squared distances from the rows to their centres.
    groups_, offsets_, attributes_ : see `FairKMeans`
        The offsets are all 0.
    group_columns_ : list of str
        The names of the protected columns, if it was given a DataFrame.

    Examples
    --------
    >>> model = GroupBlindKMeans(2, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    name = "kmeans"
    uses_groups = False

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
