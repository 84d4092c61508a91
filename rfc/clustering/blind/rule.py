"""One linear score for each cluster."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rfc._util.compiled import VECTORISED, kernel
from rfc.clustering.geometry import squared_norms


@dataclass(frozen=True, eq=False)
class Rule:
    """A row x goes to the cluster with the highest ``weights @ x + intercepts``, and in a tie to the first.

    Attributes
    ----------
    weights : ndarray of shape (n_clusters, n_features)
    intercepts : ndarray of shape (n_clusters,)
    names : ndarray of shape (n_clusters,)
        The clusters' numbers, or the names of the segments that the fit started from.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    names: np.ndarray

    @classmethod
    def nearest(cls, centres: np.ndarray) -> Self:
        """The rule that sends each row to its nearest centre."""
        middle = centres.mean(axis=0)
        spokes = centres - middle
        return cls(2 * spokes, -squared_norms(spokes), np.arange(len(centres))).around(middle)

    def around(self, middle: np.ndarray) -> Self:
        """From a rule for rows less their `middle` to the same for the rows themselves."""
        return replace(self, intercepts=self.intercepts - self.weights @ middle)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_clusters). A row's scores do not depend on the other rows, even in their last digits."""
        return _scores(np.ascontiguousarray(X, float), np.ascontiguousarray(self.weights, float), self.intercepts)

    def place(self, X: np.ndarray) -> np.ndarray:
        """Each row's cluster, from 0."""
        return self.scores(X).argmax(axis=1)


@kernel(fastmath=VECTORISED)
def _scores(X: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    scores = np.empty((len(X), len(weights)))
    for i in range(len(X)):
        for c in range(len(weights)):
            total = 0.0
            for f in range(X.shape[1]):
                total += X[i, f] * weights[c, f]
            scores[i, c] = total + intercepts[c]
    return scores
