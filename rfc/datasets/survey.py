"""A table with survey weights, or with groups that are only probable. Only audits and scores take these."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from rfc import checks
from rfc._util.errors import InputError
from rfc.datasets.cells.amounts import Amounts
from rfc.datasets.cells.column import TableColumn, columns_of
from rfc.datasets.cells.figures import Mark
from rfc.datasets.dataset import Dataset
from rfc.datasets.loading import by_its_own_schema
from rfc.datasets.schema.groups import about_groups
from rfc.datasets.schema.notations import Hints
from rfc.datasets.schema.people import find_people
from rfc.datasets.table import RawTable, listing
from rfc.spec.data import DataSpec, SurveySpec

_PLACEHOLDER = "(no group)"
_ROUNDING = 0.006  # by which each of a row's probabilities may be off, if they were saved with two decimals


class OwnColumns(NamedTuple):
    """The columns that could be features, as numbers or text but not encoded. Those called `groups` are among them."""

    frame: pd.DataFrame
    groups: list[str]


@dataclass(frozen=True, eq=False)
class Survey:
    """`data` lacks these columns. With `probabilities`, its groups only hold a place, and mean nothing.

    Attributes
    ----------
    weights : ndarray of shape (n_rows,), or None
        They are scaled so that the largest is 1.
    probabilities : DataFrame or None
        A column for each group. A row sums to 1, or to 0 for a person of whom nothing is known.
    table, reading, asked
        What `data` was made from, and how. None for a `Dataset` that came ready-made.
    """

    data: Dataset
    weights: np.ndarray | None = None
    probabilities: pd.DataFrame | None = None
    table: RawTable | None = None
    reading: DataSpec | None = None
    asked: SurveySpec = field(default_factory=SurveySpec)

    def own_columns(self) -> OwnColumns | None:
        """None if the features came ready-made."""
        if self.table is None or self.reading is None or self.table.matrix is not None:
            return None
        people, given = find_people(self.table, self.reading), self.table.given_names
        left_out = {_PLACEHOLDER, *self.table.find_all(self.reading.drop)}
        wanted = {*people.features, *people.groups} - left_out
        frame = people.table.frame.reset_index(drop=True)
        if given:  # a frame has the user's own types
            names = [name for name in frame.columns if name in wanted and name in given]
            frame = frame[names].rename(columns=given)
        else:
            names = [name for name in frame.columns if name in wanted]
            frame = pd.DataFrame({name: _as_written(frame[name], people.amounts[name], people.hints) for name in names})
        return OwnColumns(frame, [own for name, own in zip(names, frame, strict=True) if name in people.groups])


def survey_of(table: RawTable, spec: DataSpec, asked: SurveySpec) -> Survey:
    weight = [] if asked.weight is None else [table.find(asked.weight)]
    chances = table.find_all(asked.group_probabilities)
    rest = replace(table, frame=table.frame.drop(columns=[*weight, *chances]))
    if chances:
        if spec.group or spec.cut or spec.separate or spec.merge_small:
            raise InputError("--group-probabilities takes the place of --group, --cut, --separate and --merge-small")
        rest.frame[_PLACEHOLDER] = np.arange(len(rest.frame)) % 2
        spec = spec.model_copy(update={"group": [_PLACEHOLDER]})
    elif weight or not spec.drop_missing:  # then people who gave no group count at their worst
        spec = _keeping_gaps(rest, spec)
    data = by_its_own_schema(rest, spec)
    if (weight or chances) and data.clusters is not None and len(data.with_dropped(data.clusters)[0]) > len(data.X):
        raise InputError("with weights or probable groups, only people who have no cluster may be dropped")
    kept, notice = replace(table, frame=table.frame.iloc[data.rows]), list(data.notice)
    weights = probabilities = None
    if chances:
        probabilities = _probabilities(kept, chances, spec)
        placeholder = about_groups(checks.groups(data.groups), [_PLACEHOLDER])
        notice = [line for line in notice if line not in placeholder]
        notice.append(f"groups as probabilities: {listing(probabilities.columns)}")
    if weight:
        weights = _weights(kept, weight[0], spec)
        notice.append(f"weights from {listing(weight)}")
    return Survey(replace(data, notice=tuple(notice)), weights, probabilities, rest, spec, asked)


def _keeping_gaps(table: RawTable, spec: DataSpec) -> DataSpec:
    names = [*table.find_all(spec.group), *map(table.find, spec.cut or ())] or list(table.group)
    if any(not column.present.all() for column in _columns(table, names, spec).values()):
        return spec.model_copy(update={"keep_missing": True})
    return spec


def _columns(table: RawTable, names: list[str], spec: DataSpec) -> dict[str, TableColumn]:
    return columns_of(table, names, None if spec.missing is None else tuple(map(str, spec.missing)))


def _numbers(table: RawTable, name: str, spec: DataSpec) -> np.ndarray:
    column = _columns(table, [name], spec)[name]
    amounts = Amounts(column, expected=True)
    if amounts.words.any():
        raise InputError(f"{column.quote(amounts.words)}, which is no number")
    numbers = column.finite(amounts.read(amounts.decimal(cast(Mark | None, spec.decimal), cast(Mark, table.decimal))))
    if (numbers < 0).any():
        raise InputError(f"{column.quote(numbers < 0)}, which is below 0")
    return numbers / 100 if amounts.unit == "%" else numbers


def _weights(table: RawTable, name: str, spec: DataSpec) -> np.ndarray:
    numbers = _numbers(table, name, spec)
    gaps = np.isnan(numbers)
    if gaps.any():
        raise InputError(f"the weight {name!r} is missing in {gaps.sum():,} row(s), first in {_place(table, gaps)}")
    return checks.weights(numbers, f"the weight {name!r}")


def _probabilities(table: RawTable, names: list[str], spec: DataSpec) -> pd.DataFrame:
    """One column alone is the probability of a group, and the rest are not in it."""
    values = np.column_stack([_numbers(table, name, spec) for name in names])
    unknown = np.isnan(values).all(axis=1)
    if unknown.all():
        raise InputError(f"nobody has a probability in {listing(names)}")
    if len(names) == 1:
        values, names = np.column_stack([values, np.maximum(1 - values, 0)]), [*names, f"not {names[0]}"]
    values = np.nan_to_num(values)
    sums = values.sum(axis=1)
    wrong = ~unknown & (np.abs(sums - 1) > _ROUNDING * len(names))
    if wrong.any():
        raise InputError(
            f"the probabilities sum to {sums[wrong][0]:.3g} in {_place(table, wrong)}, and must sum to 1. "
            "Name a column for every group, with numbers from 0 to 1"
        )
    if not values.any(axis=0).all():
        raise InputError(f"{names[values.any(axis=0).argmin()]!r} is 0 for everybody, so it is no group")
    return pd.DataFrame(values / np.where(unknown, 1, sums)[:, None], columns=names)


def _place(table: RawTable, marked: np.ndarray) -> str:
    return f"{table.row_word} {table.frame.index[marked.argmax()]}"


def _as_written(cells: pd.Series, amounts: Amounts, hints: Hints) -> pd.Series:
    """Text or numbers. Whole numbers with no gap are integers, as pandas reads them."""
    if not amounts.are_numbers:
        return cells.where(amounts.column.present)
    numbers = amounts.read(amounts.decimal(*hints))
    whole = np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53))
    return pd.Series(numbers.astype(np.int64) if whole else numbers)
