"""Each row's group, as the other rows' features and reports suggest it."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rfc.clustering.geometry import leading_components, squared_norms

_COMPONENTS = 128
_LANDMARKS, _LEAST_LANDMARKS = 768, 64
_BASIS_CELLS = 100_000_000  # more rows get fewer landmarks
_BLOCK_ROWS = 20_000
_WIDTH = 3  # times the median squared distance: a narrower kernel would believe a neighbourhood of liars
_RIDGES = np.array([0.02, 0.1, 0.5, 2.5], np.float32)
_BIN_ROWS, _MOST_BINS = 20, 50
# Predicted indicators. Liars sway the estimate for their neighbours a little, so a narrow lead is not acted on.
_CONTRADICTS, _SURE = 0.65, 0.75
_LEAST_COVERAGE = 0.5


class Smoother:
    """Kernel ridge regression that predicts each row from all the others.

    It is linear in the reports, so its basis is found once, and leaving a row out costs one division.
    """

    def __init__(self, X: np.ndarray) -> None:
        """X is centred."""
        points, n_rows = leading_components(X, _COMPONENTS), len(X)
        landmarks = points[np.random.default_rng(0).permutation(n_rows)[: _landmarks(n_rows)]]
        among = _squared_distances(landmarks, landmarks)
        apart = among[among > 1e-9 * among.max()]
        width = _WIDTH * np.median(apart) if apart.size else 1.0
        strengths, directions = np.linalg.eigh(np.exp(-among / width))
        mixing = directions[:, strengths > 1e-5] / np.sqrt(strengths[strengths > 1e-5])
        basis = np.empty((n_rows, mixing.shape[1]), np.float32)
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS)]
        for rows in blocks:
            basis[rows] = np.exp(-_squared_distances(points[rows], landmarks) / width) @ mixing
        basis -= basis.mean(axis=0, dtype=float)
        energies, rotation = np.linalg.eigh(sum(basis[rows].T.astype(float) @ basis[rows] for rows in blocks))
        self._gains = (1 / (np.maximum(energies, 0)[:, None] + _RIDGES)).astype(np.float32)
        self._leverage = np.empty((n_rows, len(_RIDGES)), np.float32)
        for rows in blocks:
            basis[rows] = basis[rows] @ rotation
            self._leverage[rows] = basis[rows] ** 2 @ self._gains + 1 / n_rows
        self._basis = basis

    @staticmethod
    def memory(n_rows: int) -> int:
        return _landmarks(n_rows) * (4 * n_rows + 32 * min(n_rows, _BLOCK_ROWS))

    def scores(self, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """Leave-one-out predictions of each group's indicator, shape (n_rows, n_groups), with the best ridge."""
        targets = np.eye(n_groups, dtype=np.float32)[groups]
        centred = targets - targets.mean(axis=0, dtype=float).astype(np.float32)
        weights = self._gains[:, :, None] * (self._basis.T @ centred)[:, None, :]
        fitted = (self._basis @ weights.reshape(len(weights), -1)).reshape(len(groups), len(_RIDGES), n_groups)
        errors = (centred[:, None, :] - fitted) / np.maximum(1 - self._leverage, 1e-6)[:, :, None]
        return targets - errors[:, np.einsum("irg,irg->r", errors, errors, dtype=float).argmin()]


def _landmarks(n_rows: int) -> int:
    return min(max(_BASIS_CELLS // n_rows, _LEAST_LANDMARKS), _LANDMARKS, n_rows)


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.maximum(squared_norms(points)[:, None] - 2 * points @ others.T + squared_norms(others), 0)


class Assessment(NamedTuple):
    groups: np.ndarray  # the reports, except where they are overruled
    doubtful: np.ndarray  # rows whose features leave their group open
    recognisable: np.ndarray  # for each group, whether the features pick out its members


def assess(smoother: Smoother, reports: np.ndarray, confidence: float, max_overruled: float) -> Assessment:
    """A report is overruled if a share `confidence` of the rows that look as this one does report one other group.

    Both groups must be recognisable. A group that the features do not pick out looks everywhere like a few liars
    among the majority, and would be erased.
    """
    sizes, groups = np.bincount(reports), reports
    for _ in range(2):  # the second estimate learns from corrected reports
        scores = smoother.scores(groups, len(sizes))
        chances = np.column_stack([_calibrate(scores[:, g], reports == g) for g in range(len(sizes))])
        guess = chances.argmax(axis=1)
        clear = chances.max(axis=1) >= confidence
        recognisable = np.bincount(reports, clear & (guess == reports)) >= _LEAST_COVERAGE * sizes
        if recognisable.sum() < 2:
            return Assessment(reports, np.zeros(len(reports), bool), np.zeros(len(sizes), bool))
        strength = scores[np.arange(len(guess)), guess]
        suspect = clear & (strength > _CONTRADICTS) & (guess != reports) & recognisable[guess] & recognisable[reports]
        groups = reports.copy()
        for group, size in enumerate(sizes):
            rows = np.flatnonzero(suspect & (reports == group))
            rows = rows[np.argsort(scores[rows, group], kind="stable")[: int(max_overruled * size)]]
            groups[rows] = guess[rows]
    sure = clear & (guess == reports) & (strength > _SURE)
    return Assessment(groups, recognisable[groups] & ~sure, recognisable)


def _calibrate(scores: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """The share of claims among rows with such a score. Bins keep a row's own claim from deciding its chance."""
    order = np.argsort(scores)
    n_bins = min(max(len(scores) // _BIN_ROWS, 1), max(_MOST_BINS, 4 * len(scores) // max(claims.sum(), 1)))
    bins = np.arange(len(scores)) * n_bins // len(scores)
    rows = np.bincount(bins)
    shares = isotonic_regression(np.bincount(bins, claims[order]) / rows, weights=rows).x
    return np.interp(scores, np.bincount(bins, scores[order]) / rows, shares)
