"""Data that is ready to cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc.checks import Categories
from rfc.checks.merging import with_gaps
from rfc.datasets.schema import Schema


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
        protected: The groups with their attributes, if they are separate, merged or partly missing.
        schema: How the table became X and the groups, which a saved model keeps.
        surprises: The lines of the notice about cells that a saved model's schema had not met.
        all_clusters: If rows were dropped, a code for the cluster of each row of the input, or -1 if it has none.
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
    protected: Categories | None = None
    schema: Schema | None = None
    surprises: tuple[str, ...] = ()
    all_clusters: np.ndarray | None = None

    @property
    def sensitive_features(self) -> np.ndarray | Categories:
        """The groups as clusterers and scores take them, also if they are separate, merged or partly missing."""
        return self.protected or self.groups

    def with_dropped(self, labels: np.ndarray) -> tuple[np.ndarray, Categories]:
        """Codes for these labels, and the groups, of everyone who is in a cluster.

        Dropping a row does not take it out of a cluster that exists. So such rows follow the others, with no group.
        """
        groups = checks.sensitive(self.sensitive_features)
        if self.all_clusters is None or self.kept is None or labels is not self.clusters:
            return checks.categories(labels, "labels").codes, groups
        others = self.all_clusters[~self.kept & (self.all_clusters >= 0)]
        return np.r_[self.all_clusters[self.kept], others], with_gaps(groups, len(others))

    def per_row(self, **columns: np.ndarray) -> pd.DataFrame:
        """A table with a row for each of the input: `row`, `id`, and unless it was dropped `group` and these."""
        frame = pd.DataFrame({"group": self.groups, **columns}, index=self.rows)
        if self.kept is not None:
            frame = frame.convert_dtypes().reindex(range(len(self.kept)))
        if self.ids is not None:
            ids = pd.Series(self.ids, self.rows)
            if self.kept is not None:
                ids = pd.concat([ids, pd.Series(self.dropped_ids, np.flatnonzero(~self.kept))])
            frame.insert(0, "id", ids)
        return frame.rename_axis("row").reset_index()

    @property
    def rows(self) -> np.ndarray:
        """Each row's position in the input, from 0."""
        return np.arange(len(self.X)) if self.kept is None else np.flatnonzero(self.kept)

    def settings(self, clusterer: str) -> dict[str, Any]:
        """Keyword arguments for ``rfc.clustering.make(clusterer, ...)`` on this data."""
        k = {} if self.n_clusters is None else {"n_clusters": self.n_clusters}
        return {**k, **self.params.get(clusterer, {})}
