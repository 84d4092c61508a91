"""Silhouettes of many clusterings of the same rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

SAMPLE_ROWS = 10_000
_KEPT_ROWS = 5_000  # all their distances take 200 MB, as do a sample's tiles


def sample_rows(rows: np.ndarray, seed: int) -> np.ndarray:
    """The rows that silhouettes use: all of them, or a seeded sample above `SAMPLE_ROWS`."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, SAMPLE_ROWS, replace=False))


class Silhouettes:
    """Euclidean silhouettes among chosen rows of X. The distances are kept between calls."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X
        self._ahead: dict[bytes, np.ndarray] = {}
        self._tiles: dict[bytes, Any] = {}  # of the last sample

    @staticmethod
    def memory(n_rows: int) -> int:
        """The bytes that it comes to keep."""
        return 8 * min(n_rows, _KEPT_ROWS) ** 2

    @cached_property
    def _distances(self) -> np.ndarray:
        return euclidean_distances(self._X - self._X.mean(axis=0))

    def __call__(self, rows: np.ndarray, labels: np.ndarray, companions: Sequence[np.ndarray] = ()) -> np.ndarray:
        """One value for each of `rows`; all NaN with one cluster, or with one cluster per row.

        Labels that will be asked for next are `companions`. They share one pass over the distances.
        """
        _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if not 1 < len(sizes) < len(rows):
            return np.full(len(rows), np.nan)
        key = rows.tobytes() + clusters.tobytes()
        if key not in self._ahead:
            batch = [clusters, *(np.unique(other, return_inverse=True)[1] for other in companions)]
            distinct = {rows.tobytes() + each.tobytes(): each for each in batch}
            self._ahead = dict(zip(distinct, self._totals(rows, list(distinct.values())), strict=True))
        totals = self._ahead[key].copy()
        own = (clusters, np.arange(len(rows)))
        inside = totals[own] / np.maximum(sizes[clusters] - 1, 1)
        totals[own] = np.inf
        outside = (totals / sizes[:, None]).min(axis=0)
        larger = np.maximum(inside, outside)
        defined = (sizes[clusters] > 1) & (larger > 0)
        return np.divide(outside - inside, larger, out=np.zeros(len(rows)), where=defined)

    def _totals(self, rows: np.ndarray, batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each clustering, the summed distance from each cluster to each row, shape (n_clusters, len(rows))."""
        if len(self._X) <= _KEPT_ROWS:
            ones, width = np.ones(len(rows)), len(self._X)
            members = [sparse.csr_array((ones, (each, rows)), shape=(each.max() + 1, width)) for each in batch]
            return [(each @ self._distances)[:, rows] for each in members]
        from rfc.metrics.tiles import Tiles  # the compiler is slow to import

        key = rows.tobytes()
        if key not in self._tiles:
            self._tiles = {key: Tiles(self._X[rows])}
        found = self._tiles[key].totals(np.array(batch))
        return [totals[: each.max() + 1] for totals, each in zip(found, batch, strict=True)]
