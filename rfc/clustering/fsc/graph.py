"""The similarity graph: built from nearest neighbours, or given."""

from typing import Any

import numba
import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rfc import checks
from rfc.clustering.trees import median_splits
from rfc.errors import InputError

_BLOCK_ROWS = 128
_MANY_FEATURES = 100  # above this, boxes exclude too little and matrix products win


def check_graph(graph: Any) -> sparse.csr_array:
    graph = sparse.csr_array(
        graph if sparse.issparse(graph) else checks.features(graph), dtype=float, copy=True
    )
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise InputError(f"a precomputed graph must be square, but has shape {graph.shape}")
    if not (np.isfinite(graph.data).all() and (graph.data >= 0).all()):
        raise InputError("a precomputed graph's weights must be finite and not negative")
    if abs(graph - graph.T).max() > 1e-10 * graph.max():
        raise InputError("a precomputed graph must be symmetric: pass graph.maximum(graph.T)")
    graph.eliminate_zeros()
    return graph


def neighbour_graph(X: np.ndarray, n_neighbors: int, metric: str) -> sparse.csr_array:
    """Join two rows, with weight 1, if either is among the other's nearest neighbours."""
    n = len(X)
    if metric == "euclidean" and X.shape[1] > _MANY_FEATURES:
        search = NearestNeighbors(n_neighbors=n_neighbors, algorithm="brute").fit(X - X.mean(axis=0))
        neighbours = search.kneighbors(return_distance=False)
    else:
        neighbours = _nearest_by_blocks(X, n_neighbors, metric == "manhattan")
    starts = np.arange(0, neighbours.size + 1, n_neighbors)
    graph = sparse.csr_array((np.ones(neighbours.size), neighbours.ravel(), starts), shape=(n, n))
    return graph.maximum(graph.T).tocsr()


def _nearest_by_blocks(X: np.ndarray, n_neighbors: int, manhattan: bool) -> np.ndarray:
    """Exact neighbours from compact blocks of rows, each scanned whole unless its bounding box is too far."""
    X = np.array(X)
    order, depths = median_splits(X)
    levels = int(np.ceil(np.log2(max(len(X) / _BLOCK_ROWS, 1))))
    starts = np.r_[0, np.flatnonzero(depths < levels) + 1, len(X)]
    X = X[order]
    low, high = (np.array(f.reduceat(X, starts[:-1]).T, order="C") for f in (np.minimum, np.maximum))
    blocks = np.full((len(starts) - 1, X.shape[1], -(-np.diff(starts).max() // 16) * 16), np.inf)
    for block, start, stop in zip(blocks, starts, starts[1:], strict=False):
        block[:, : stop - start] = X[start:stop].T
    neighbours = np.empty((len(X), n_neighbors), np.intp)
    neighbours[order] = order[_scan(X, blocks, starts, low, high, n_neighbors, manhattan)]
    return neighbours


@numba.njit(cache=True, fastmath={"contract"})
def _scan(
    X: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    n_neighbors: int,
    manhattan: bool,
) -> np.ndarray:
    """Euclidean distances stay squared. Inner loops run across rows or boxes, so they vectorise."""
    n_blocks, d, width = blocks.shape
    found, reach = np.zeros((len(X), n_neighbors), np.int64), np.full((len(X), n_neighbors), np.inf)
    to_box, distances = np.empty((width, n_blocks)), np.empty(width)
    for own in range(n_blocks):
        first, last = starts[own], starts[own + 1]
        to_box[:] = 0.0
        for i in range(first, last):
            line = to_box[i - first]
            for f in range(d):
                x, lows, highs = X[i, f], low[f], high[f]
                for b in range(n_blocks):
                    gap = max(max(lows[b] - x, x - highs[b]), 0.0)
                    line[b] += gap if manhattan else gap * gap
        # XOR visits the blocks from nearest in the tree to farthest: their number is a power of two.
        for step in range(n_blocks):
            b = own ^ step
            for i in range(first, last):
                limit = reach[i, -1]
                if to_box[i - first, b] >= limit:
                    continue
                distances[:] = 0.0
                for f in range(d):
                    x, column = X[i, f], blocks[b, f]
                    for j in range(width):
                        gap = column[j] - x
                        distances[j] += abs(gap) if manhattan else gap * gap
                closer = 0
                for j in range(width):
                    closer += distances[j] < limit
                for j in range(width if closer else 0):
                    if distances[j] < reach[i, -1] and starts[b] + j != i:
                        at = n_neighbors - 1
                        while at and reach[i, at - 1] > distances[j]:
                            reach[i, at], found[i, at] = reach[i, at - 1], found[i, at - 1]
                            at -= 1
                        reach[i, at], found[i, at] = distances[j], starts[b] + j
    return found
