"""A clustering cell by cell: how much of each group each cluster holds, under their own names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from rfc.checks import Categories
from rfc.metrics import counts
from rfc.metrics.probable import Probable

_TAIL = 0.025  # on each side of an interval


@dataclass(frozen=True, eq=False)
class Mix:
    """One attribute's groups in the clusters. Rows that gave no group count in none, and nothing is empty.

    Attributes
    ----------
    people : ndarray of shape (n_clusters, n_groups)
        The rows in each cell. For probable groups, as many as are to be expected.
    held : ndarray of shape (n_clusters, n_groups)
        Their summed weights, which all shares come from.
    squares : ndarray of shape (n_clusters,)
        Each cluster's summed squared weights.
    limits : pair of ndarrays like `held`, or None
        For probable groups, the least and the most that `held` can truly be.
    """

    attribute: str
    clusters: np.ndarray
    groups: np.ndarray
    people: np.ndarray
    held: np.ndarray
    squares: np.ndarray
    limits: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def sizes(self) -> np.ndarray:
        return self.held.sum(axis=1, keepdims=True)

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cell's share of its cluster: Clopper and Pearson's at 95%, or for probable groups the limits."""
        if self.limits:
            return self.limits[0] / self.sizes, self.limits[1] / self.sizes
        inside, size = as_people(self.held, self.sizes, self.squares[:, None])
        outside = np.maximum(size - inside, 0)
        low, high = betaincinv(inside, outside + 1, _TAIL), betaincinv(inside + 1, outside, 1 - _TAIL)
        return np.where(inside > 0, low, 0.0), np.where(outside > 0, high, 1.0)


def as_people(part: np.ndarray, whole: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two sums of weights, as the numbers of equally weighted people that would be as precise, after Kish."""
    return part * (whole / squares), whole * (whole / squares)


def mixes(clusters: Categories, groups: Categories | Probable, weights: np.ndarray | None = None) -> list[Mix]:
    """One for each attribute."""
    labels = clusters.codes
    mass = np.ones(len(labels)) if weights is None else weights
    if isinstance(groups, Probable):
        held, (fewest, most) = groups.expected(labels, mass), groups.limits(labels, mass)
        people, squares = groups.expected(labels, mass > 0), np.bincount(labels, groups.known * mass**2)
        rows = held.any(axis=1)
        limits = fewest[rows], most[rows]
        return [Mix("", clusters.names[rows], groups.names, people[rows], held[rows], squares[rows], limits)]
    found = []
    for attribute in groups.each:
        levels = attribute.levels[groups.codes]
        counted = (levels >= 0) & (mass > 0)
        shape = len(clusters.names), len(attribute.names)
        cells = np.ravel_multi_index((labels[counted], levels[counted]), shape)
        people, held, squares = (
            np.bincount(cells, each, shape[0] * shape[1]).reshape(shape)
            for each in (None, mass[counted], mass[counted] ** 2)
        )
        rows, columns = people.any(axis=1), people.any(axis=0)
        kept = np.ix_(rows, columns)
        names = clusters.names[rows], attribute.names[columns]
        found.append(Mix(attribute.name, *names, people[kept], held[kept], squares[rows].sum(axis=1)))
    return found


def describe(clusters: Categories, groups: Categories | Probable, weights: np.ndarray | None = None) -> dict[str, Any]:
    """The balance, the cell that sets it, and every cell."""
    found = mixes(clusters, groups, weights)
    weakest = min(found, key=lambda mix: counts.balance(mix.held))
    row, column = counts.worst_cell(weakest.held)
    sizes = np.bincount(clusters.codes, weights)
    return {
        "balance": counts.balance(weakest.held),
        "worst": _cells(weakest)[row * len(weakest.groups) + column],
        "cells": [cell for mix in found for cell in _cells(mix)],
        "clusters": np.count_nonzero(sizes),
        "largest_share": sizes.max() / sizes.sum(),
    }


def _cells(mix: Mix) -> list[dict[str, Any]]:
    shares, overall = mix.held / mix.sizes, mix.held.sum(axis=0) / mix.held.sum()
    low, high = mix.intervals()
    sizes = mix.people.sum(axis=1)
    return [
        {
            "cluster": mix.clusters[row],
            "attribute": mix.attribute or None,
            "group": mix.groups[column],
            "count": round(count),
            "cluster_size": round(sizes[row]),
            "share": shares[row, column],
            "share_low": low[row, column],
            "share_high": high[row, column],
            "overall_share": overall[column],
        }
        for (row, column), count in np.ndenumerate(mix.people)
    ]
