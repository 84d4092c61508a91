"""The data of an attack, as the searches, the scores and the clusterers need it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from rfc import checks, datasets
from rfc.checks import Categories
from rfc.clustering import Clusterer
from rfc.clustering.own import OwnClusterer
from rfc.datasets import Dataset


@dataclass(frozen=True, eq=False)
class Data:
    name: str
    X: Any  # an array, or a sparse graph or matrix
    groups: Categories
    classes: Categories | None
    rows: np.ndarray  # positions in the input
    ids: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()
    given: Any = None  # X as the user passed it, if a clusterer of theirs needs it
    eligible: np.ndarray | None = None  # the mask of the rows that attackers are drawn from, unless that is all

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @cached_property
    def digest(self) -> str:
        names = [column.names.tolist() for column in (self.groups, self.classes) if column]
        digest = hashlib.sha256(repr((self.X.shape, names)).encode())
        arrays = [self.X.indptr, self.X.indices, self.X.data] if sparse.issparse(self.X) else [self.X]
        for array in arrays + [column.codes for column in (self.groups, self.classes) if column]:
            digest.update(np.ascontiguousarray(array, "<f8").data)
        if self.given is not None and (self.feature_names or not self.X.size):  # encoding may have lost something
            digest.update(joblib.hash(self.given).encode())
        return digest.hexdigest()


def make_data(X: Any, groups: Any, y: Any, dataset: str | Dataset, models: Collection[Clusterer]) -> Data:
    checks.aligned(X=X, sensitive_features=groups, y=y)
    given = None
    names: tuple[str, ...] = ()
    for model in models:
        if isinstance(model, OwnClusterer):
            given = model.check(X)
    for model in (ours := [model for model in models if not isinstance(model, OwnClusterer)]):
        X = model.check(X)
    if not ours:
        X, names = datasets.as_numbers(given)
    n_rows = X.shape[0]
    encoded = checks.groups(groups, n_rows), None if y is None else checks.categories(y, "y", n_rows)
    for model in models:
        model.check_groups(encoded[0])
        checks.group_sizes(encoded[0], model.n_clusters)
    if not isinstance(dataset, Dataset):
        return Data(str(dataset), X, *encoded, np.arange(n_rows), feature_names=names, given=given)
    rows = checks.column(dataset.rows, "dataset", n_rows)
    return Data(dataset.name, X, *encoded, rows, dataset.ids, names or dataset.feature_names, dataset.notice, given)
