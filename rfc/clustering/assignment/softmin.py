"""The smoothed assignment: each row divides itself over the clusters, in shares that fall with its priced cost.

The rows are kept in blocks of one group, cluster by cluster, so that every loop runs along adjacent numbers. Where
a block's rows are alike, most clusters are too dear for all of them, and are skipped.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from rfc._util.compiled import VECTORISED, kernel
from rfc.clustering.geometry import cluster_means

_BLOCK_ROWS = 512  # their costs and shares stay in cache
_FAR = 18.0  # temperatures: a share beyond that is lost in single precision
_LEAST_EXPONENT = -30.0  # as good as no share at all, and underflow is slow


class Blocks(NamedTuple):
    groups: np.ndarray  # (n_blocks,)
    sizes: np.ndarray  # (n_blocks,)
    rows: np.ndarray  # (n_blocks, width), of which the first `sizes` count
    costs: np.ndarray  # (n_blocks, k, width)
    homes: np.ndarray  # (n_blocks,): the cluster that is cheapest for a block as a whole
    detours: np.ndarray  # (n_blocks, k): the least that any of its rows pays more in each cluster
    totals: np.ndarray  # (n_blocks,): their summed cost at home

    @classmethod
    def of(cls, groups: np.ndarray, n_groups: int, k: int, order: np.ndarray | None) -> Self:
        """With room for the costs, which `fill` puts in. `order` lists the rows with those alike together."""
        width = min(_BLOCK_ROWS, 32 * math.ceil(len(groups) / n_groups / 32))
        order = np.arange(len(groups)) if order is None or not is_tall(k, len(groups)) else order
        owners, sizes, rows = _deal(groups.astype(np.intp, copy=False), order, n_groups, width)
        n = len(rows)
        return cls(owners, sizes, rows, np.empty((n, k, width)), np.zeros(n, np.intp), np.empty((n, k)), np.zeros(n))


class Members(NamedTuple):
    """Whole rows in clusters. Soft means start from these, and then read only the rows whose shares differ."""

    labels: np.ndarray  # -1 for a row in none
    sums: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, labels: np.ndarray, k: int) -> Self:
        sizes = np.bincount(labels, minlength=k).astype(float)
        return cls(labels.astype(np.int32), cluster_means(X, labels, k) * sizes[:, None], sizes)

    @classmethod
    def nobody(cls, X: np.ndarray, k: int) -> Self:
        return cls(np.full(len(X), -1, np.int32), np.zeros((k, X.shape[1])), np.zeros(k))


@kernel()
def held_by(labels: np.ndarray, sizes: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    """Those labels as shares, in blocks."""
    held = np.zeros((len(rows), k, rows.shape[1]), np.float32)
    for b in range(len(sizes)):
        for i in range(sizes[b]):
            if labels[rows[b, i]] >= 0:
                held[b, labels[rows[b, i]], i] = 1
    return held


@kernel()
def _deal(
    groups: np.ndarray, order: np.ndarray, n_groups: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = len(groups) // width + n_groups
    owners, sizes, rows = np.empty(most, np.intp), np.zeros(most, np.intp), np.empty((most, width), np.intp)
    filling, used = np.full(n_groups, -1), 0
    for row in order:
        group = groups[row]
        block = filling[group]
        if block < 0 or sizes[block] == width:
            block = filling[group] = used
            owners[block] = group
            used += 1
        rows[block, sizes[block]] = row
        sizes[block] += 1
    return owners[:used], sizes[:used], rows[:used]


@kernel(fastmath={"reassoc", "nsz"})
def fill(costs: np.ndarray, *parts: np.ndarray) -> None:
    """`costs` has shape (k, n_rows). Kernels take the blocks in parts, which are quicker to pass."""
    blocks = Blocks(*parts)
    for c in range(len(costs)):
        for b, size in enumerate(blocks.sizes):
            line, members, whole = blocks.costs[b, c], blocks.rows[b], costs[c]
            for i in range(size):
                line[i] = whole[np.uintp(members[i])]
    blocks.detours[:] = -np.inf
    for b in range(len(blocks.sizes) if is_tall(*costs.shape) else 0):
        for c in range(len(costs)):
            line, total = blocks.costs[b, c], 0.0
            for i in range(blocks.sizes[b]):
                total += line[i]
            if c == 0 or total < blocks.totals[b]:
                blocks.homes[b], blocks.totals[b] = c, total
        if blocks.totals[b] < np.inf:
            _least_detours(blocks.costs[b], blocks.sizes[b], blocks.homes[b], blocks.detours[b])


@kernel()
def is_tall(k: int, n_rows: int) -> bool:
    """Whether a cluster has so many blocks that those can be of rows that are alike."""
    return n_rows > 2_000 * k


@kernel(fastmath=VECTORISED)
def _least_detours(costs: np.ndarray, size: int, home: int, found: np.ndarray) -> None:
    for c in range(len(costs)):
        line, own, least = costs[c], costs[home], np.inf
        for i in range(size):
            least = min(least, line[i] - own[i])
        found[c] = least


@kernel()
def _in_play(blocks: Blocks, b: int, prices: np.ndarray, temperature: float, found: np.ndarray) -> np.ndarray:
    """The clusters in which some row of the block may have a share, written to the start of `found`."""
    count, most = 0, prices[blocks.homes[b]] + _FAR * temperature
    for c in range(len(prices)):
        found[count] = c
        count += blocks.detours[b, c] + prices[c] <= most
    return found[:count]


@kernel(fastmath=VECTORISED, error_model="numpy")
def _share_out(
    costs: np.ndarray,
    size: int,
    clusters: np.ndarray,
    prices: np.ndarray,
    temperature: float,
    shares: np.ndarray,
    least: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Write one block's shares in those clusters, and return its summed softmin. The last two arguments are scratch."""
    one, scale = np.float32(1), 1 / (64 * temperature)
    for i in range(size):
        least[i], totals[i] = np.inf, 0
    for c in clusters:
        line, price = costs[c], prices[c]
        for i in range(size):
            least[i] = min(least[i], line[i] + price)
    for c in clusters:
        line, price, out = costs[c], prices[c], shares[c]
        for i in range(size):
            out[i] = max((least[i] - (line[i] + price)) * scale, _LEAST_EXPONENT / 64)
        # Only differences are left, so single precision is enough. The library's exp would not be vectorised, so this
        # takes its series at a 64th of the exponent, and squares that six times.
        for i in range(size):
            x = out[i]
            e = np.float32(1 / 24) + x * (np.float32(1 / 120) + x * np.float32(1 / 720))
            e = one + x * (one + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * e)))
            for _ in range(6):
                e *= e
            out[i] = e
            totals[i] += e
    value = 0.0
    for start in range(0, size, 64):  # one logarithm serves many rows
        product, part = 1.0, totals[start : min(start + 64, size)]
        for i in range(len(part)):
            product *= part[i]
        value -= temperature * math.log(product)
    for i in range(size):
        value += least[i]
        totals[i] = one / totals[i]
    for c in clusters:
        out = shares[c]
        for i in range(size):
            out[i] *= totals[i]
    return value


@kernel(fastmath=VECTORISED)
def moments(
    weights: np.ndarray, prices: np.ndarray, temperature: float, *parts: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, float]:
    """The summed softmin, the counts of shape (n_groups, k), each group's covariance of them, and the rows in doubt."""
    blocks = Blocks(*parts)
    _, k, width = blocks.costs.shape
    shares, least, totals = np.empty((k, width), np.float32), np.empty(width), np.empty(width, np.float32)
    value, doubt, counts, covariances = 0.0, 0.0, np.zeros((len(weights), k)), np.zeros((len(weights), k, k))
    scratch = np.empty(k, np.intp)
    for b, group in enumerate(blocks.groups):
        size, weight, covariance, own_prices = blocks.sizes[b], weights[group], covariances[group], prices[group]
        clusters = _in_play(blocks, b, own_prices, temperature, scratch)
        if len(clusters) == 1 < k:
            value += weight * (blocks.totals[b] + size * own_prices[clusters[0]])
            counts[group, clusters[0]] += weight * size
            continue
        value += weight * _share_out(blocks.costs[b], size, clusters, own_prices, temperature, shares, least, totals)
        for at, c in enumerate(clusters):
            own, total = shares[c], np.float32(0)
            for i in range(size):
                total += own[i]
            counts[group, c] += weight * total
            for d in clusters[:at]:
                other, total = shares[d], np.float32(0)
                for i in range(size):
                    total += own[i] * other[i]
                both = weight * total
                covariance[c, d] -= both
                covariance[d, c] -= both
                covariance[c, c] += both
                covariance[d, d] += both
                doubt += 2 * both
    return value, counts, covariances, doubt


@kernel(fastmath=VECTORISED)
def update_sums(
    weights: np.ndarray,
    prices: np.ndarray,
    temperature: float,
    X: np.ndarray,
    held: np.ndarray,
    sums: np.ndarray,
    masses: np.ndarray,
    *parts: np.ndarray,
) -> None:
    """Bring each cluster's `sums` of the rows of X, and its `masses`, from the `held` shares to the present ones."""
    blocks = Blocks(*parts)
    _, k, width = blocks.costs.shape
    shares, least, totals = np.empty((k, width), np.float32), np.empty(width), np.empty(width, np.float32)
    slight = min(1e-7 * len(X), 1e-2)  # a change in a share that is too small to move a centre
    changed, changes = np.empty(width + 1, np.intp), np.empty(width, np.float32)
    scratch = np.empty(k, np.intp)
    for b, group in enumerate(blocks.groups):
        size, count, clusters = blocks.sizes[b], 0, _in_play(blocks, b, prices[group], temperature, scratch)
        shares[:] = 0
        if len(clusters) == 1:
            shares[clusters[0]] = 1
        else:
            _share_out(blocks.costs[b], size, clusters, prices[group], temperature, shares, least, totals)
        changes[:] = 0
        for c in range(k):
            now, before = shares[c], held[b, c]
            for i in range(size):
                changes[i] += abs(now[i] - before[i])
        for i in range(size):
            changed[count] = i
            count += changes[i] > slight
        for i in changed[:count]:
            row = X[blocks.rows[b, i]]
            for c in range(k):
                change = np.float64(shares[c, i]) - held[b, c, i]
                if abs(change) > slight:
                    held[b, c, i], into = shares[c, i], sums[c]
                    change *= weights[group]
                    masses[c] += change
                    for f in range(len(row)):
                        into[f] += change * row[f]
