"""The k-means cost of a clustering, and how it falls on the groups."""

import math

import numpy as np
from scipy import sparse

_BLOCK = 2**15  # the values that are taken at a time, so that their differences stay in the cache
_ROUNDING = 1e-24  # a squared distance below this share of the mean's squared norm is the mean's own error


def cluster_sums(X: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_codes: int) -> np.ndarray:
    """The weighted sum of each code's rows, shape (n_codes, n_features)."""
    return sparse.csc_array((weights, codes, np.arange(len(X) + 1)), shape=(n_codes, len(X))) @ X


def row_costs(X: np.ndarray, codes: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The squared distance from each of `rows` to the mean of those among them that share its cluster."""
    n_codes, weights = int(codes.max()) + 1, np.zeros(len(X))
    weights[rows] = 1 / np.bincount(codes[rows])[codes[rows]]
    means, costs = cluster_sums(X, codes, weights, n_codes), np.empty(len(X))
    step = _BLOCK // X.shape[1] + 1
    for start in range(0, len(X), step):
        block = slice(start, start + step)
        offsets = means.take(codes[block], axis=0)
        offsets -= X[block]
        costs[block] = np.einsum("ij,ij->i", offsets, offsets)
    costs[costs < (_ROUNDING * np.square(means).sum(axis=1))[codes]] = 0
    return costs[rows]


def kmeans_cost(X: np.ndarray, codes: np.ndarray) -> float:
    """The summed squared distances from the clusters' means."""
    return float(row_costs(X, codes).sum())


def cost_ratio(totals: np.ndarray, sizes: np.ndarray) -> float:
    """The largest mean cost over the least, from each group's summed cost and size. Groups with no row do not count."""
    means = totals[sizes > 0] / sizes[sizes > 0]
    least, most = (float(means.min()), float(means.max())) if len(means) else (0.0, 0.0)
    if least:
        return most / least
    return math.inf if most else 1.0
