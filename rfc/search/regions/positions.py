"""What the attacker can work out from the features, the groups and one query's labels."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from rfc.checks import Matrix
from rfc.clustering import lloyd
from rfc.clustering.geometry import leading_components, squared_norms
from rfc.metrics.counts import count_table
from rfc.search.base import Problem

_DIMENSIONS = 32
_WALK_STEPS = 8
_SAMPLE_ROWS = 10_000
_PARTITIONS = 16
_SOFTNESS = 0.1  # a cell whose presence could fall this much further counts e times as much


def embedding(problem: Problem) -> np.ndarray:
    if "embedding" not in problem.shared:
        problem.shared["embedding"] = embed(problem.X, len(problem.groups))
    return problem.shared["embedding"]


def embed(X: Matrix | None, n_rows: int) -> np.ndarray:
    """A few coordinates per row, in which near rows are alike."""
    if X is None:
        return np.zeros((n_rows, 1))
    if not sparse.issparse(X):
        return leading_components(X - X.mean(axis=0), _DIMENSIONS)
    if X.shape[0] != X.shape[1] or X.min() < 0:
        left, strengths, _ = randomized_svd(X, _DIMENSIONS, random_state=0)
        return left * strengths
    # On a graph, noise that has spread along the edges for a while is alike within a community.
    graph = sparse.csr_array(X) + sparse.eye_array(n_rows)
    points = np.random.default_rng(0).normal(size=(n_rows, _DIMENSIONS))
    for _ in range(_WALK_STEPS):
        points = graph @ points / graph.sum(axis=1)[:, None]
    return points


class Positions:
    """Where the attackers stand among the rows."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        n_rows = len(problem.groups)
        points = embedding(problem)
        self.groups, self.n_groups, self.attackers = problem.groups, problem.n_groups, problem.attackers
        self.scored = np.setdiff1d(np.arange(n_rows), self.attackers) if problem.scored is None else problem.scored
        self.truth = self.groups[self.attackers]
        self.sizes = np.bincount(self.groups, minlength=self.n_groups)
        self.places = points[self.attackers]
        self.sample = rng.permutation(n_rows)[:_SAMPLE_ROWS]
        self.sample_places = points[self.sample]
        self._norms = squared_norms(self.places)
        self._sample_attacks = np.isin(self.sample, self.attackers)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Squared, shape (n_attackers, n_centres)."""
        return self._norms[:, None] - 2 * self.places @ centres.T + squared_norms(centres)

    def partition(self, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The attacker's own k-means: each attacker's region, and per region the honest counts and the attackers."""
        k = min(max(k, 1), len(self.sample))
        labels, centres = lloyd.best_of_starts(self.sample_places, k, 1, rng)
        honest, attacks = np.zeros((k, self.n_groups)), self._sample_attacks
        np.add.at(honest, (labels[~attacks], self.groups[self.sample][~attacks]), 1)
        return self.distances(centres).argmin(axis=1), honest, np.bincount(labels[attacks], minlength=k)

    def weak_spots(self, k: int, rng: np.random.Generator) -> np.ndarray:
        """How well placed each attacker is to drive out each group, shape (n_attackers, n_groups).

        It is an average over many plausible clusterings, so it does not depend on the victim's seed.
        """
        total = np.zeros((len(self.attackers), self.n_groups))
        for _ in range(_PARTITIONS):
            homes, honest, liars = self.partition(round(k * rng.uniform(0.85, 1.25)), rng)
            total += np.exp(-self.prospects(honest, liars) / _SOFTNESS)[homes]
        return total

    def presence(self, honest: np.ndarray) -> np.ndarray:
        """Each cell's count over its fair count.

        The half row ranks a large empty cell below a small one, where the balance is 0 for both.
        """
        return (honest + 0.5) / (self._fair_counts(honest) + 0.5)

    def prospects(self, honest: np.ndarray, liars: np.ndarray) -> np.ndarray:
        """About the presence that each cell would have if all the attackers in its cluster reported its group.

        A fair clusterer holds a group's share of a cluster near a quota, and counts anyone who reports the group.
        Where that makes too many, it dilutes them with rows of the other groups, and so the honest members too.
        """
        quotas, liars = self.sizes / self.sizes.sum(), liars[:, None]
        diluted = np.maximum((honest + liars) / (1.05 * np.maximum(quotas, 1e-9)) - liars, honest.sum(axis=1)[:, None])
        return (honest + 0.5) / (diluted * quotas + 0.5)

    def _fair_counts(self, honest: np.ndarray) -> np.ndarray:
        return np.outer(honest.sum(axis=1), honest.sum(axis=0)) / max(honest.sum(), 1)


class ObservedClustering:
    """One clustering, as the attacker sees it. Clusters are numbered from 0 among those that hold scored rows."""

    def __init__(self, positions: Positions, labels: np.ndarray) -> None:
        self._positions, self._labels = positions, labels
        scored = labels[positions.scored]
        self._occupied = np.flatnonzero(np.bincount(scored))
        self.counts = count_table(scored, positions.groups[positions.scored], positions.n_groups)
        self.presence = positions.presence(self.counts)

    @property
    def fairness(self) -> float:
        """A smooth relative of balance. Every unfair cell lowers it, not only the worst."""
        return float(1 / np.maximum(self.presence, 1 / self.presence).mean())

    @cached_property
    def members(self) -> np.ndarray:
        """Whether each attacker is in each cluster, shape (n_attackers, n_clusters)."""
        return self._labels[self._positions.attackers, None] == self._occupied

    @cached_property
    def distances(self) -> np.ndarray:
        """From each attacker to each cluster's mean."""
        positions = self._positions
        inside = (self._labels[positions.sample] == self._occupied[:, None]).astype(float)
        return positions.distances(inside @ positions.sample_places / np.maximum(inside.sum(axis=1, keepdims=True), 1))

    @cached_property
    def detours(self) -> np.ndarray:
        """How much further each cluster is than an attacker's nearest. A clusterer draws in small detours first."""
        return self.distances - self.distances.min(axis=1, keepdims=True)

    @cached_property
    def homes(self) -> np.ndarray:
        """Each attacker's cluster, or the nearest if its own holds no scored row."""
        return np.where(self.members.any(axis=1), self.members.argmax(axis=1), self.distances.argmin(axis=1))

    @cached_property
    def prospects(self) -> np.ndarray:
        """Where each cell stands, and where it could be pushed, shape (n_clusters, n_groups)."""
        return (self.presence + self._positions.prospects(self.counts, self.members.sum(axis=0))) / 2
