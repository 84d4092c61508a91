"""What a rule should keep low. Each loss is a function of the clusters' sums of some `columns`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rfc.clustering.blind.space import Space
from rfc.clustering.geometry import cluster_means, squared_norms


class Loss(Protocol):
    """`scale` is about how much a good clustering lowers it."""

    @property
    def scale(self) -> float: ...

    def directions(self, labels: np.ndarray) -> np.ndarray:
        """Along which the best rule near these labels would vary, if it need not be fair."""

    def columns(self, space: Space) -> np.ndarray:
        """Shape (n_columns, n_rows)."""

    def smooth(self, sums: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient, from those sums over the number of rows."""

    def of(self, labels: np.ndarray) -> float: ...


class Cost:
    """The logarithm of the k-means cost of centred rows, so that 0.01 more is 1% more."""

    def __init__(self, X: np.ndarray, k: int, plain: np.ndarray) -> None:
        self._X, self._k = X, k
        self._total = max(float(squared_norms(X).mean()), np.finfo(float).tiny)
        self.scale = max(1 - float(np.exp(self.of(plain))), 0.01)

    def directions(self, labels: np.ndarray) -> np.ndarray:
        return cluster_means(self._X, labels, self._k)[:-1].T  # the last mean follows from the others

    def columns(self, space: Space) -> np.ndarray:
        along = self._X @ np.linalg.qr(space.directions)[0]
        return np.vstack([along.T / np.sqrt(self._total), np.ones(len(along))])

    def smooth(self, sums: np.ndarray) -> tuple[float, np.ndarray]:
        means = sums[:, :-1] / (sums[:, -1:] + 1e-12)
        left = max(1 - float((means * sums[:, :-1]).sum()), 0) + 1e-9
        return np.log(left), np.c_[-2 * means, squared_norms(means)] / left

    def of(self, labels: np.ndarray) -> float:
        between = np.bincount(labels) @ squared_norms(cluster_means(self._X, labels)) / len(labels)
        return float(np.log(max(1 - between / self._total, 0) + 1e-9))


@dataclass(frozen=True, eq=False)
class Departures:
    """The share of the rows who leave their `segments`, which a rule with these `weights` describes."""

    segments: np.ndarray
    weights: np.ndarray
    scale: float = 1.0

    def directions(self, labels: np.ndarray) -> np.ndarray:
        return (self.weights[1:] - self.weights[0]).T

    def columns(self, space: Space) -> np.ndarray:
        return np.eye(len(self.weights))[:, self.segments]

    def smooth(self, sums: np.ndarray) -> tuple[float, np.ndarray]:
        return 1 - np.trace(sums), -np.eye(len(sums))

    def of(self, labels: np.ndarray) -> float:
        return float(np.mean(labels != self.segments))
