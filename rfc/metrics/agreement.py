"""How well clusters agree with classes, from a cluster x class count table that has no empty row or column."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr, rel_entr

from rfc.metrics.counts import count_table


def table_of(classes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    table = count_table(clusters, classes, int(classes.max()) + 1)
    return table[:, table.any(axis=0)]


def accuracy(table: np.ndarray) -> float:
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def nmi(table: np.ndarray) -> float:
    """The mutual information over the mean of the two entropies."""
    if 1 in table.shape:
        return float(table.size == 1)
    joint = table / table.sum()
    clusters, classes = joint.sum(axis=1), joint.sum(axis=0)
    shared = rel_entr(joint, np.outer(clusters, classes)).sum()
    return float(np.clip(2 * shared / (entr(clusters).sum() + entr(classes).sum()), 0, 1))


def ari(table: np.ndarray) -> float:
    """From the pairs of rows that share a cell, a cluster or a class, in whole numbers of any size."""
    both, cluster, kind, pairs = (
        int((each * (each - 1)).sum()) for each in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    if both == cluster == kind:
        return 1.0
    return 2 * (both * pairs - cluster * kind) / ((cluster + kind) * pairs - 2 * cluster * kind)
