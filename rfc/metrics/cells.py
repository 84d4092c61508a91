"""A clustering cell by cell: how many of each group each cluster holds, under their own names."""

from typing import Any

import numpy as np

from rfc.checks import Categories
from rfc.metrics import counts


def describe(clusters: Categories, groups: Categories) -> dict[str, Any]:
    """The balance, the cell that sets it, and every cell. Rows that gave no group count in none."""
    table, cells = counts.count_table(clusters.codes, groups.codes, len(groups.names)), list[dict[str, Any]]()
    weakest = counts.weakest(clusters.codes, groups.codes, groups.each).name
    for attribute in groups.each:
        held = table @ attribute.members
        held, names = held[held.any(axis=1)], clusters.names[held.any(axis=1)]
        if attribute.name == weakest:
            balance, worst = (
                counts.balance(held),
                len(cells) + int(np.ravel_multi_index(counts.worst_cell(held), held.shape)),
            )
        sizes, overall = held.sum(axis=1), held.sum(axis=0) / held.sum()
        cells += [
            {
                "cluster": names[row],
                "attribute": attribute.name or None,
                "group": attribute.names[column],
                "count": count,
                "cluster_size": sizes[row],
                "share": count / sizes[row],
                "overall_share": overall[column],
            }
            for (row, column), count in np.ndenumerate(held)
        ]
    return {
        "balance": balance,
        "worst": cells[worst],
        "cells": cells,
        "clusters": len(table),
        "largest_share": table.sum(axis=1).max() / table.sum(),
    }
