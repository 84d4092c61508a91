"""Which counts of people a shared page may show, so that the others cannot be worked out from them.

A table has a row for each cluster and a column for each group. Hiding only its small cells is no use, because totals
give them back. So groups and clusters are hidden whole, with their sizes, until every sum that can be had by
subtraction is large. A small cell is then one part of such a sum, and could be any part of it.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

LEAST_CELL = 10  # a count of people below this could point at someone
STEP = 0.05  # a score is a ratio of counts, and a few of its digits would give them away


def hidden_groups(table: np.ndarray) -> np.ndarray:
    """Marks the groups to count as one: as many of the smallest as leaves the most cells to be shown."""
    ranks = np.argsort(np.argsort(table.sum(axis=0), kind="stable"))
    choices = [ranks < count for count in (0, *range(2, len(ranks) + 1))]
    return max(choices, key=lambda hidden: (~hidden_clusters([merged(table, hidden)])).sum() * (~hidden).sum())


def merged(table: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """With the hidden groups in one last column."""
    if not hidden.any():
        return table
    return np.column_stack([table[:, ~hidden], table[:, hidden].sum(axis=1)])


def hidden_clusters(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Marks the clusters with a small cell in any of these tables, and others until together they have none."""
    table = np.hstack(tables)
    hidden = table.min(axis=1) < LEAST_CELL
    if hidden.any() and not hidden.all() and (table[hidden].sum(axis=0) < LEAST_CELL).any():
        hidden[np.where(hidden, np.inf, table.sum(axis=1)).argmin()] = True  # its cells are all large, so one will do
    return hidden


def rough(scores: ArrayLike) -> np.ndarray:
    """Cut towards 0, so that a score which is below a floor stays below it."""
    return (np.trunc(np.round(np.divide(scores, STEP), 9)) * STEP).round(2) + 0.0


def without_numbers(text: str) -> str:
    """A message from a clusterer or a check, which may count the people in a group or a cluster."""
    return re.sub(r"\d+(?:[.,]\d+)*", "[a number]", text)
