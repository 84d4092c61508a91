"""Summed distances among a large sample of rows, a square tile at a time. Each pair is worked out once."""

import math

import numpy as np

from rfc._util.compiled import VECTORISED, kernel
from rfc._util.precision import single_is_enough

_SIDE = 240


class Tiles:
    """In single precision, the tiles are kept for further clusterings of the same rows."""

    def __init__(self, X: np.ndarray) -> None:
        X = X - X.mean(axis=0)
        self._X = X.astype(np.float32) if single_is_enough(X, np.einsum("ij,ij->i", X, X)) else X
        self._norms = np.einsum("ij,ij->i", self._X, self._X, dtype=float).astype(self._X.dtype)
        self._kept: dict[tuple[int, int], np.ndarray] = {}

    def totals(self, batch: np.ndarray) -> np.ndarray:
        """For each row of labels in `batch`, the summed distance from each cluster to each row."""
        found = np.zeros((len(batch), batch.max() + 1, len(self._X)))
        for top in range(0, len(self._X), _SIDE):
            for left in range(top, len(self._X), _SIDE):
                _add(self._tile(top, left), top, left, batch, found)
        return found

    def _tile(self, top: int, left: int) -> np.ndarray:
        tile = self._kept.get((top, left))
        if tile is None:
            down, across = slice(top, top + _SIDE), slice(left, left + _SIDE)
            tile = self._X[down] @ self._X[across].T
            _to_distances(tile, self._norms[down], self._norms[across])
            if top == left:
                np.fill_diagonal(tile, 0)
            if tile.dtype == np.float32:
                self._kept[top, left] = tile
        return tile


@kernel(fastmath=VECTORISED, error_model="numpy")
def _to_distances(products: np.ndarray, down: np.ndarray, across: np.ndarray) -> None:
    zero = products.dtype.type(0)
    for i in range(len(down)):
        line, own = products[i], down[i]
        for j in range(len(across)):
            line[j] = math.sqrt(max((own - line[j]) + (across[j] - line[j]), zero))


@kernel()
def _add(tile: np.ndarray, top: int, left: int, batch: np.ndarray, found: np.ndarray) -> None:
    _add_lines(tile, top, left, batch, found)
    if top != left:
        mirrored = np.empty((tile.shape[1], len(tile)), tile.dtype)
        for start in range(0, len(tile), 8):
            strip = tile[start : start + 8]
            for j in range(tile.shape[1]):
                into = mirrored[j, start : start + 8]
                for i in range(len(strip)):
                    into[i] = strip[i, j]
        _add_lines(mirrored, left, top, batch, found)


@kernel()
def _add_lines(tile: np.ndarray, top: int, left: int, batch: np.ndarray, found: np.ndarray) -> None:
    for at in range(len(batch)):
        for i in range(len(tile)):
            into, line = found[at, batch[at, top + i], left:], tile[i]
            for j in range(len(line)):
                into[j] += line[j]
