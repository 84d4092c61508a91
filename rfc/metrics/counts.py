"""Fairness scores of a cluster x group count table that has no empty row or column."""

import numpy as np
from scipy.special import entr, rel_entr


def count_table(clusters: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Rows per occupied cluster and group, shape (n_occupied, n_groups), from codes that start at 0."""
    clusters = clusters.astype(np.intp, copy=False)
    cells = np.bincount(clusters * n_groups + groups, minlength=(clusters.max() + 1) * n_groups)
    table = cells.reshape(-1, n_groups)
    return table[table.any(axis=1)]


def _pairs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of a and of b, for every pair of groups with a before b."""
    a, b = np.triu_indices(table.shape[1], 1)
    return table[:, a], table[:, b]


def balance(table: np.ndarray) -> float:
    if not table.all():
        return 0.0
    ratio = (table / table.sum(axis=1, keepdims=True)) / (table.sum(axis=0) / table.sum())
    return float(min(ratio.min(), 1 / ratio.max()))


def entropy(table: np.ndarray) -> float:
    return float(entr(table / table.sum(axis=1, keepdims=True)).sum(axis=0).mean())


def min_cluster_ratio(table: np.ndarray) -> float:
    a, b = _pairs(table)
    return float((a[b > 0] / b[b > 0]).min())


def cluster_l1(table: np.ndarray) -> float:
    a, b = _pairs(table / table.sum(axis=0))
    return float(np.abs(a - b).sum(axis=0).max() / 2)


def cluster_kl(table: np.ndarray) -> float:
    return float(rel_entr(*_pairs(table / table.sum(axis=0))).sum(axis=0).max())


def group_entropy(table: np.ndarray) -> np.ndarray:
    return entr(table / table.sum(axis=0)).sum(axis=0)
