"""The similarity graph: built from nearest neighbours, or given."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from rfc import checks
from rfc._util.compiled import kernel
from rfc._util.errors import InputError
from rfc.checks import MatrixLike
from rfc.clustering.trees import median_splits

_BLOCK_ROWS = 128
_MANY_FEATURES = 200  # above this, boxes exclude too little and matrix products win


def check_graph(graph: MatrixLike) -> sparse.csr_array:
    graph = sparse.csr_array(graph if sparse.issparse(graph) else checks.features(graph), dtype=float, copy=True)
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
    """Exact neighbours from compact blocks of rows, each scanned whole unless its bounding box is too far.

    The scan is in single precision, with a margin for rounding; the few rows that pass it are measured exactly.
    """
    order, depths = median_splits(np.array(X))
    levels = int(np.ceil(np.log2(max(len(X) / _BLOCK_ROWS, 1))))
    starts = np.r_[0, np.flatnonzero(depths < levels) + 1, len(X)]
    # Zero columns fill the last group of four, and scaling by a power of two keeps ties exact.
    X = np.pad(X[order], ((0, 0), (0, -X.shape[1] % 4)))
    X = np.ldexp(X, -np.frexp(np.ptp(X, axis=0).max())[1])
    rough = (X - X.mean(axis=0)).astype(np.float32)
    low, high = (f.reduceat(rough, starts[:-1]) for f in (np.minimum, np.maximum))
    blocks = np.full((len(starts) - 1, X.shape[1], _BLOCK_ROWS), np.inf, np.float32)
    for block, start, stop in zip(blocks, starts, starts[1:], strict=False):
        block[:, : stop - start] = rough[start:stop].T
    neighbours = np.empty((len(X), n_neighbors), np.intp)
    neighbours[order] = order[_scan(X, rough, blocks, starts, low, high, n_neighbors, manhattan)]
    return neighbours


@kernel(inline="always")
def _size(gap: float, manhattan: bool) -> float:
    """One feature's part of a distance. Euclidean distances stay squared."""
    return abs(gap) if manhattan else gap * gap


@kernel(fastmath={"contract", "reassoc", "nnan", "nsz"})
def _scan(
    X: np.ndarray,
    rough: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    n_neighbors: int,
    manhattan: bool,
) -> np.ndarray:
    """Inner loops run across the rows of a block, so that they vectorise."""
    n_blocks, d, _ = blocks.shape
    found, reach = np.zeros((len(X), n_neighbors), np.int64), np.full((len(X), n_neighbors), np.inf)
    to_box, distances = np.empty(_BLOCK_ROWS, np.float32), np.empty(_BLOCK_ROWS, np.float32)
    limits, zero = np.empty(_BLOCK_ROWS, np.float32), np.float32(0)
    for own in range(n_blocks):
        first, last = starts[own], starts[own + 1]
        limits[:], widest = np.inf, np.inf
        # XOR visits the blocks from nearest in the tree to farthest: their number is a power of two.
        for step in range(n_blocks):
            b, between_boxes = own ^ step, zero
            for f in range(d):
                between_boxes += _size(max(low[b, f] - high[own, f], low[own, f] - high[b, f], zero), manhattan)
            if between_boxes >= widest:
                continue
            to_box[:], widest = 0, limits[: last - first].max()
            for f in range(d):
                least, most = low[b, f], high[b, f]
                for j in range(_BLOCK_ROWS):
                    x = blocks[own, f, j]
                    to_box[j] += _size(max(least - x, x - most, zero), manhattan)
            for i in range(first, last):
                limit = limits[i - first]
                if to_box[i - first] >= limit:
                    continue
                distances[:] = 0
                for f in range(0, d, 4):
                    x0, x1, x2, x3 = rough[i, f], rough[i, f + 1], rough[i, f + 2], rough[i, f + 3]
                    for j in range(_BLOCK_ROWS):
                        distances[j] += (
                            _size(blocks[b, f, j] - x0, manhattan)
                            + _size(blocks[b, f + 1, j] - x1, manhattan)
                            + _size(blocks[b, f + 2, j] - x2, manhattan)
                            + _size(blocks[b, f + 3, j] - x3, manhattan)
                        )
                any_closer = False
                for j in range(_BLOCK_ROWS):
                    any_closer |= distances[j] < limit
                for j in range(_BLOCK_ROWS if any_closer else 0):
                    if distances[j] < limit and starts[b] + j != i:
                        limit = limits[i - first] = _offer(X, i, starts[b] + j, found, reach, manhattan)
    return found


@kernel(fastmath={"reassoc"})
def _offer(X: np.ndarray, row: int, other: int, found: np.ndarray, reach: np.ndarray, manhattan: bool) -> float:
    """Keep `other` if it is among the row's nearest so far. Returns the rough distance that the next must beat."""
    d, at = X.shape[1], found.shape[1] - 1
    distance = 0.0
    for f in range(d):
        distance += _size(X[row, f] - X[other, f], manhattan)
    if distance < reach[row, at]:
        while at and reach[row, at - 1] > distance:
            reach[row, at], found[row, at] = reach[row, at - 1], found[row, at - 1]
            at -= 1
        reach[row, at], found[row, at] = distance, other
    farthest, error = reach[row, -1], 2e-7  # of one rough gap, for values within [-1, 1]
    if farthest == 0:
        return 0.0
    return (1 + d * error) * (farthest + d * error if manhattan else (farthest**0.5 + d**0.5 * error) ** 2)
