"""Trees over the rows, in which nearby rows share deep nodes."""

from typing import NamedTuple

import numpy as np

from rfc._util.compiled import kernel

_GRID_LEVELS = 40
_FITTED_ROWS = 512  # a large node's split is fitted on about this many of its rows


class Tree(NamedTuple):
    """The rows in depth-first order, and the depth at which each parts from the next.

    A node is a range of `order`; it splits into children wherever `depths` is least within that range.
    """

    order: np.ndarray
    depths: np.ndarray


def shifted_grid(X: np.ndarray, rng: np.random.Generator) -> Tree:
    """A randomly shifted grid that halves every coordinate at each level. Siblings keep the rows' order."""
    low, spread = X.min(axis=0), np.ptp(X, axis=0)
    shift = rng.random(X.shape[1]) * spread
    width = np.where(spread > 0, 2 * spread, 1)
    order = np.arange(len(X))
    depths = np.full(len(X) - 1, _GRID_LEVELS)
    for level in range(_GRID_LEVELS):
        joined = depths == _GRID_LEVELS
        places = np.flatnonzero(np.r_[joined, False] | np.r_[False, joined])
        if not places.size:
            break
        rows = order[places]
        parent = np.r_[0, np.cumsum(~joined)][places]
        upper_half = ((X[rows] - low + shift) * (2 ** (level + 1) / width)).astype(np.int64) & 1
        key = np.hstack([parent[:, None].view(np.uint8), np.packbits(upper_half, axis=1)])
        key = np.ascontiguousarray(key).view(f"V{key.shape[1]}")[:, 0]
        _, first, cell = np.unique(key, return_index=True, return_inverse=True)
        cell = first[cell]
        order[places] = rows[np.argsort(cell, kind="stable")]
        parted = places[:-1][np.diff(np.sort(cell)) > 0]
        depths[parted] = np.minimum(depths[parted], level)
    return Tree(order, depths)


@kernel(fastmath=True)
def two_means_splits(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A `Tree`'s two arrays, where every node splits between two means. Splits follow gaps in the data."""
    n, d = X.shape
    order, depths = np.arange(n), np.empty(n - 1, np.int64)
    keys, normal, point, sums = np.empty(n), np.empty(d), np.empty(d), np.empty((2, d))
    nodes = [(0, n, 0)]
    while nodes:
        start, stop, depth = nodes.pop()
        size = stop - start
        if size <= 2:
            depths[start : stop - 1] = depth
            continue
        _fit_plane(X, order[start : stop : 1 + size // _FITTED_ROWS], normal, point, sums)
        below = 0
        for i in range(start, stop):
            keys[i] = _height(X[order[i]], normal, point)
            below += keys[i] <= 0
        least = 1 + size // 16  # peeling off outliers one at a time would take quadratic time
        middle = start + min(max(below, least), size - least)
        _partition(keys, order, start, stop - 1, middle)
        depths[middle - 1] = depth
        nodes.append((start, middle, depth + 1))
        nodes.append((middle, stop, depth + 1))
    return order, depths


@kernel(fastmath=True, inline="always")
def _height(x: np.ndarray, normal: np.ndarray, point: np.ndarray) -> float:
    height = 0.0
    for f in range(len(x)):
        height += (x[f] - point[f]) * normal[f]
    return height


@kernel(fastmath=True)
def _fit_plane(X: np.ndarray, rows: np.ndarray, normal: np.ndarray, point: np.ndarray, sums: np.ndarray) -> None:
    """Write the plane that a few 2-means steps reach, starting across the direction of the farthest row."""
    d = X.shape[1]
    point[:] = 0.0
    for row in rows:
        for f in range(d):
            point[f] += X[row, f] / len(rows)
    farthest, most = rows[0], 0.0
    for row in rows:
        square = 0.0
        for f in range(d):
            square += (X[row, f] - point[f]) ** 2
        if square > most:
            farthest, most = row, square
    for f in range(d):
        normal[f] = X[farthest, f] - point[f]
    for _ in range(min(len(rows) // 4, 6)):
        sums[:], above = 0.0, 0
        for row in rows:
            side = int(_height(X[row], normal, point) > 0)
            above += side
            for f in range(d):
                sums[side, f] += X[row, f]
        if above == 0 or above == len(rows):
            return
        for f in range(d):
            low, high = sums[0, f] / (len(rows) - above), sums[1, f] / above
            normal[f], point[f] = high - low, (high + low) / 2


@kernel()
def median_splits(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A `Tree`'s two arrays, where every node splits at the median of its widest feature. Nodes are boxes."""
    n, d = X.shape
    order, depths = np.arange(n), np.empty(n - 1, np.int64)
    keys, sums, squares = np.empty(n), np.empty(d), np.empty(d)
    nodes = [(0, n, 0)]
    while nodes:
        start, stop, depth = nodes.pop()
        if stop - start < 2:
            continue
        sums[:], squares[:] = 0.0, 0.0
        for i in range(start, stop):
            for f in range(d):
                offset = X[order[i], f] - X[order[start], f]
                sums[f] += offset
                squares[f] += offset * offset
        for f in range(d):
            squares[f] -= sums[f] ** 2 / (stop - start)
        widest = squares.argmax()
        for i in range(start, stop):
            keys[i] = X[order[i], widest]
        middle = (start + stop) // 2
        _partition(keys, order, start, stop - 1, middle)
        depths[middle - 1] = depth
        nodes.append((start, middle, depth + 1))
        nodes.append((middle, stop, depth + 1))
    return order, depths


@kernel()
def _partition(keys: np.ndarray, order: np.ndarray, low: int, high: int, middle: int) -> None:
    """Quickselect: permute both arrays until no key before `middle` exceeds one from `middle` on."""
    while low < high:
        pivot = keys[middle]
        i, j = low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j] = keys[j], keys[i]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if i > middle:
            high = j
