"""The people that trials work on, checked and encoded."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rfc import checks
from rfc.checks import Categories, Matrix, MatrixLike
from rfc.datasets.dataset import Dataset
from rfc.datasets.table import listing


@dataclass(frozen=True, eq=False)
class Population:
    X: Matrix
    groups: Categories
    rows: np.ndarray  # positions in the input, which is how users name rows
    name: str = ""
    ids: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    notice: tuple[str, ...] = ()
    group_column: str | None = None  # the columns that the groups came from
    given: MatrixLike = None  # X as the user passed it, if a clusterer of theirs needs it

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_groups(self) -> int:
        return len(self.groups.names)

    def known_as(self, dataset: str | Dataset) -> Self:
        """Under that name, or with what the `Dataset` that X came from says of its rows."""
        if not isinstance(dataset, Dataset):
            return replace(self, name=str(dataset))
        rows, names = checks.column(dataset.rows, "dataset", self.n_rows), self.feature_names or dataset.feature_names
        column = listing(dataset.schema.group_columns) if dataset.schema else None
        known = replace(self, name=dataset.name, notice=dataset.notice, feature_names=names, group_column=column)
        return replace(known, rows=rows, ids=dataset.ids)

    def people(self) -> dict[str, np.ndarray]:
        """The columns that say who each row is."""
        return {"row": self.rows, **({} if self.ids is None else {"id": self.ids}), "group": self.groups.values}
