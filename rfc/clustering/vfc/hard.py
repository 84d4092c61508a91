"""The objective over whole rows. Rounding a soft assignment can leave a small cluster without a group."""

import numpy as np

from rfc._util.compiled import kernel
from rfc.clustering.geometry import cluster_means
from rfc.clustering.kmeans import View
from rfc.clustering.vfc.penalty import Penalty

_MAX_PASSES = 10  # over the rows, between two centre updates


def settle(
    view: View, groups: np.ndarray, labels: np.ndarray, k: int, penalty: Penalty, max_iter: int, tol: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Improve `labels` in place. Returns the means, the rows in each cluster and group, and the number of updates."""
    n_groups = len(penalty.shares)
    counts = np.bincount(labels * n_groups + groups, minlength=k * n_groups).reshape(k, n_groups)
    groups, scatter, n_iter = groups.astype(np.intp), view.panels.norms.sum(), 0
    centres = cluster_means(view.X, labels, k)
    while n_iter < max_iter:
        gain = _move_rows(view.costs(centres).T, groups, labels, counts, penalty.padding, *penalty)
        sizes = counts.sum(axis=1, keepdims=True)
        before, centres = centres, cluster_means(view.X, labels, k)
        n_iter += 1
        if gain + (sizes * (centres - before) ** 2).sum() <= tol * max(scatter - (sizes * centres**2).sum(), 0):
            break
    return centres, counts, n_iter


@kernel()
def _move_rows(
    costs: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    padding: np.ndarray,
    weight: float,
    shares: np.ndarray,
) -> float:
    """Move one row after another to where the objective is least, but never a cluster's last. Returns the gain."""
    k, n_groups = counts.shape
    joining, leaving = np.empty((n_groups, k)), np.empty((n_groups, k))  # what either adds to the penalty
    stale, gain = np.full(k, True), 0.0
    for _ in range(_MAX_PASSES):
        before, changed = gain, True
        for i in range(len(labels)):
            for c in range(k if changed else 0):
                if stale[c]:
                    size, stale[c] = 0.0, False
                    for g in range(n_groups):
                        size += counts[c, g] + padding[g]
                    for g in range(n_groups):
                        own = counts[c, g] + padding[g]
                        joining[g, c] = weight * (np.log1p(1 / size) - shares[g] * np.log1p(1 / own))
                        leaving[g, c] = np.inf
                        if size > 1.5 and counts[c, g]:
                            leaving[g, c] = weight * (np.log1p(-1 / size) - shares[g] * np.log1p(-1 / own))
            g, old = groups[i], labels[i]
            new, least = old, costs[old, i] - leaving[g, old]
            for c in range(k):
                if c != old and costs[c, i] + joining[g, c] < least:
                    new, least = c, costs[c, i] + joining[g, c]
            changed = new != old
            if changed:
                gain += costs[old, i] - leaving[g, old] - least
                labels[i], stale[old], stale[new] = new, True, True
                counts[old, g] -= 1
                counts[new, g] += 1
        if gain == before:
            break
    return gain
