"""Data that is ready to cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` has shape (n_rows, n_features), and the other arrays have shape (n_rows,).

    Attributes:
        groups: Each row's protected group, by name.
        labels: The true classes, if known.
        n_clusters: The published k, or else the number of classes.
        params: Published parameters, by the clusterer's name.
        clusters: An existing clustering, if a column was named as one.
        ids: The row identifiers, if a column was named as them.
        kept: For each row of the input, whether it is here. None if all are.
        dropped_ids: The identifiers of the rows that are not.
        feature_names: One for each column of X, if it was built from a table.
        notice: What was read, used, left out and filled, a line each.
        predictions, train: A model's output and the mark on its training rows, if columns were named as them.
    """

    name: str
    X: np.ndarray
    groups: np.ndarray
    labels: np.ndarray | None = None
    n_clusters: int | None = None
    params: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    clusters: np.ndarray | None = None
    ids: np.ndarray | None = None
    kept: np.ndarray | None = None
    dropped_ids: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()
    predictions: np.ndarray | None = None
    train: np.ndarray | None = None

    @property
    def rows(self) -> np.ndarray:
        """Each row's position in the input, from 0."""
        return np.arange(len(self.X)) if self.kept is None else np.flatnonzero(self.kept)

    def settings(self, clusterer: str) -> dict[str, Any]:
        """Keyword arguments for ``rfc.clustering.make(clusterer, ...)`` on this data."""
        k = {} if self.n_clusters is None else {"n_clusters": self.n_clusters}
        return {**k, **self.params.get(clusterer, {})}
