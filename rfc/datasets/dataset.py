"""Data that is ready to cluster."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks
from rfc.checks import Categories
from rfc.checks.merging import with_gaps
from rfc.datasets.schema import Schema
from rfc.datasets.table import Params


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data that is ready to cluster, as `load` gives it.

    Attributes
    ----------
    name : str
        That of the file or the named set.
    X : ndarray of shape (n_rows, n_features)
        The features. The other arrays have an item for each of its rows.
    groups : ndarray
        Each row's protected group, by name.
    labels : ndarray or None
        The true classes.
    positive : str or None
        The favourable one among them, if a named set says so.
    n_clusters : int or None
        The published k, or else the number of classes.
    params : mapping
        Published parameters, by the clusterer's name.
    clusters, ids, predictions, train : ndarray or None
        The columns that were given these roles.
    kept : ndarray of bool or None
        For each row of the input, whether it is here. None if all are.
    dropped_ids : ndarray or None
        The identifiers of the rows that are not.
    feature_names : tuple of str
        One for each column of X, if it was built from a table.
    notice : tuple of str
        What was read, used, left out and filled, a line each.
    protected : Categories or None
        The groups with their attributes, if they are separate, merged or partly missing.
    schema : Schema or None
        How the table became X and the groups, which a saved model keeps.
    surprises : tuple of str
        The lines of the notice about cells that a saved model's schema had not met.
    all_clusters : ndarray or None
        If rows were dropped, a code for the cluster of each row of the input, or -1 if it has none.

    Examples
    --------
    >>> data = rfc.datasets.load("demo")
    >>> data.feature_names
    ('age', 'income', 'visits', 'basket')
    """

    name: str
    X: np.ndarray
    groups: np.ndarray
    labels: np.ndarray | None = None
    n_clusters: int | None = None
    params: Params = field(default_factory=dict)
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
    positive: str | None = None

    @property
    def sensitive_features(self) -> np.ndarray | Categories:
        """The groups as clusterers and scores take them, also if they are separate, merged or partly missing."""
        return self.groups if self.protected is None else self.protected

    @property
    def has_groups(self) -> bool:
        """Whether anybody's group is known. A blind model's new rows need none."""
        return self.protected is None or any(len(each.names) for each in self.protected.each)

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
        frame = pd.DataFrame({"group": self.groups, **columns} if self.has_groups else columns, index=self.rows)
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
