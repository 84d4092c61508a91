"""Fairness scores of a cluster x group count table that has no empty row or column."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr, rel_entr

from rfc.checks import Attribute


def count_table(
    clusters: np.ndarray, groups: np.ndarray, n_groups: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Rows, or their weights, per occupied cluster and group, shape (n_occupied, n_groups), from codes from 0."""
    clusters = clusters.astype(np.intp, copy=False)
    cells = np.bincount(clusters * n_groups + groups, weights, minlength=(clusters.max() + 1) * n_groups)
    table = cells.reshape(-1, n_groups)
    return table[table.any(axis=1)]


def by_attribute(table: np.ndarray, attributes: Sequence[Attribute]) -> list[np.ndarray]:
    """From counts by kind of row to a table for each attribute that has two groups or more, with nothing empty."""
    tables = [table @ each.members for each in attributes] or [table]
    tables = [each[each.any(axis=1)][:, each.any(axis=0)] for each in tables]
    return [each for each in tables if each.shape[1] > 1] or tables


def weakest(clusters: np.ndarray, kinds: np.ndarray, attributes: Sequence[Attribute]) -> Attribute:
    """The attribute that sets the balance."""
    table = count_table(clusters, kinds, len(attributes[0].levels))
    return min(attributes, key=lambda each: balance(by_attribute(table, [each])[0]))


def _pairs(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of a and of b, for every pair of groups with a before b."""
    a, b = np.triu_indices(table.shape[1], 1)
    return table[:, a], table[:, b]


def cell_balances(table: np.ndarray) -> np.ndarray:
    # One division of whole numbers, so that a balance of exactly 4/5 is never a hair below 0.8.
    held, expected = table * table.sum(), np.outer(table.sum(axis=1), table.sum(axis=0))
    return np.minimum(held, expected) / np.maximum(held, expected)


def balance(table: np.ndarray) -> float:
    return float(cell_balances(table).min())


def worst_cell(table: np.ndarray) -> tuple[int, int]:
    """The row and column that set the balance. Of several empty cells, the one that should hold the most."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    return divmod(int(np.lexsort((-expected.ravel(), cell_balances(table).ravel()))[0]), table.shape[1])


def entropy(table: np.ndarray) -> float:
    return float(entr(table / table.sum(axis=1, keepdims=True)).sum(axis=0).mean())


def entropy_caveats(sizes: np.ndarray) -> list[str]:
    """Entropy is highest for equal shares, not proportional ones, which misleads with unequal groups."""
    caveat = "the groups differ in size, so entropy can rank a segregated clustering above a proportional one"
    return [caveat] if sizes.max() > 1.5 * sizes.min() else []


def min_cluster_ratio(table: np.ndarray) -> float:
    a, b = _pairs(table)
    return float((a[b > 0] / b[b > 0]).min())


def ratio_direction(names: Sequence[object]) -> str:
    """What `min_cluster_ratio` divides by what, given the groups' names in their order."""
    shown = [repr(name) for name in names]
    return f"{shown[0]} to {shown[1]}" if len(names) == 2 else f"an earlier to a later of {', '.join(shown)}"


def cluster_l1(table: np.ndarray) -> float:
    a, b = _pairs(table / table.sum(axis=0))
    return float(np.abs(a - b).sum(axis=0).max() / 2)


def cluster_kl(table: np.ndarray) -> float:
    return float(rel_entr(*_pairs(table / table.sum(axis=0))).sum(axis=0).max())


def group_entropy(table: np.ndarray) -> np.ndarray:
    return entr(table / table.sum(axis=0)).sum(axis=0)
