"""The rows that a rule is tuned on, and the few directions in which it may vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rfc.clustering.blind.rule import Rule
from rfc.clustering.geometry import leading_basis

_ROWS, _ROWS_A_CLUSTER = 10_000, 300
# No usual seed, or simulated groups could be the very same draws. The first two draws fall in different halves.
_SPLIT = 1_592_635_678
_COMPONENTS = 128
_RIDGE = 0.003  # of a direction's variance. It steadies those in which only a few rows vary
_FLAT = 1e-10  # of the largest variance. A direction with less is rounding error


class TuningRows:
    """Some of the rows, centred, in a random order.

    Only the groups of the first `n_open` shape a rule. The `held_out` rows of the table, about half or more, can then
    judge it as newcomers would. In a `refit`, a row is not held out if an earlier fit could have been open to it in
    that position.
    """

    def __init__(self, X: np.ndarray, k: int, refit: bool) -> None:
        draws = np.random.default_rng(_SPLIT).random(len(X))  # a row's draw does not depend on how many follow it
        order, half = np.argsort(draws), int(np.count_nonzero(draws < 0.5))
        self.rows = order[: max(_ROWS, _ROWS_A_CLUSTER * k)]
        self.n_open = min(len(self.rows), half)
        self.held_out = np.sort(order[half if refit else self.n_open :])
        self.mean = X[self.rows].mean(axis=0)
        self.X = X[self.rows] - self.mean
        leading = leading_basis(self.X, min(_COMPONENTS, max(len(self.X) // 8, 2 * k)))
        self.axes = _whitening(self.X, np.eye(X.shape[1]) if leading is None else leading)
        white = self.X[: self.n_open] @ self.axes
        white -= white.mean(axis=0)
        self._solver = np.linalg.solve(white.T @ white + np.eye(white.shape[1]), white.T)

    def regression(self, columns: np.ndarray) -> np.ndarray:
        """The directions that predict these columns, which have a value for each open row."""
        return self.axes @ (self._solver @ columns)


def _whitening(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Directions with the same span, along which centred X is uncorrelated and has a variance of about 1."""
    along = X @ directions
    deviations = along.std(axis=0)
    varies = deviations > _FLAT * np.abs(along).max(initial=0)
    along, directions = along[:, varies] / deviations[varies], directions[:, varies] / deviations[varies]
    variances, axes = np.linalg.eigh(along.T @ along / len(X))
    kept = variances > _FLAT * variances.max(initial=0)
    return directions @ axes[:, kept] / np.sqrt(variances[kept] + _RIDGE)


@dataclass(frozen=True, eq=False)
class Space:
    """The rules whose scores are ``theta @ coordinates``.

    `directions` has shape (n_features, r), and `coordinates` (r + 1, the sample's rows), the last all 1.
    """

    sample: TuningRows
    directions: np.ndarray
    coordinates: np.ndarray

    @classmethod
    def along(cls, sample: TuningRows, directions: np.ndarray) -> Self:
        white = _whitening(sample.X, directions)
        return cls(sample, white, np.vstack([(sample.X @ white).T, np.ones(len(sample.X))]))

    def nearest(self, scores: np.ndarray) -> np.ndarray:
        """The theta whose scores are most like these, of shape (k, n_rows)."""
        Z = self.coordinates
        return np.linalg.lstsq(Z @ Z.T, Z @ (scores - scores.mean(axis=0)).T)[0].T

    def rule(self, theta: np.ndarray, names: np.ndarray) -> Rule:
        return Rule(theta[:, :-1] @ self.directions.T, theta[:, -1], names).around(self.sample.mean)
