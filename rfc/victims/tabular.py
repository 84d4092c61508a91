"""A Pipeline that is given a table's own columns, among them perhaps those of the groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from rfc.checks import Categories


@dataclass(frozen=True, eq=False)
class GroupColumns:
    """The columns of a table that the groups come from, so that lies can be written into them.

    Attributes
    ----------
    cells : DataFrame
        Those columns, with the same distinct index as the features.
    places : list of int
        Where each stands in the table, in rising order.
    truth : ndarray of shape (n_rows,)
        The name of each row's true group.
    blank : bool
        Whether every row is given the same cells, so that nothing can depend on the groups.
    """

    cells: pd.DataFrame
    places: list[int]
    truth: np.ndarray
    blank: bool

    @classmethod
    def split(cls, table: pd.DataFrame, names: list[str], groups: Categories, blank: bool) -> tuple[pd.DataFrame, Self]:
        """The table without these columns, and the columns."""
        taken = table.columns.isin(names)
        return table.loc[:, ~taken], cls(table.loc[:, taken], np.flatnonzero(taken).tolist(), groups.values, blank)

    def joined(self, X: pd.DataFrame, reported: np.ndarray) -> pd.DataFrame:
        """The table as these reports would make it. A liar writes what a true member of the claimed group wrote."""
        rows = self.cells.index.get_indexer(X.index)
        if self.blank:
            rows[:] = self.cells.notna().all(axis=1).argmax()
        else:
            names, examples = np.unique(self.truth, return_index=True)
            claimed = pd.Index(names).get_indexer(reported)
            lies = (reported != self.truth[rows]) & (claimed >= 0)
            rows[lies] = examples[claimed[lies]]
        table, written = X.copy(), self.cells.iloc[rows].set_axis(X.index)
        for place, name in zip(self.places, written.columns, strict=True):
            table.insert(place, name, written[name])
        return table


def drops(pipeline: Pipeline, table: pd.DataFrame, names: list[str]) -> bool:
    """Whether its first step is a plain `ColumnTransformer` that passes on none of these columns."""
    first = pipeline
    while type(first) is Pipeline:
        first = first.steps[0][1]
    if type(first) is not ColumnTransformer:
        return False
    # It chooses the columns as it would in a fit, and every transformer hands them on unchanged.
    choosing = ColumnTransformer(
        [
            (f"step{number}", _unchanged(step), [columns] if np.isscalar(columns) else columns)
            for number, (_, step, columns) in enumerate(first.transformers)
        ],
        remainder=_unchanged(first.remainder),
    )
    passed = choosing.fit(table).get_feature_names_out()
    return not {name.partition("__")[2] for name in passed} & set(names)


def _unchanged(step: object) -> str:
    return "drop" if isinstance(step, str) and step == "drop" else "passthrough"
