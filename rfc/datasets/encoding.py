"""How a table became features and groups, so that other rows can be read in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rfc.checks import LARGEST_FEATURE
from rfc.datasets.attributes import spelling
from rfc.datasets.table import listing
from rfc.datasets.values import Columns, ParsedColumn, WordsAmongNumbers
from rfc.errors import InputError

_BLOCK = 8192  # rows of the matrix, which stay in the processor's cache while their columns are written


@dataclass(frozen=True)
class Numbers:
    """One feature: (value - offset) / unit, or 0 if the unit is. Dates count in days from `first_day`."""

    column: str
    offset: float = 0
    unit: float = 1
    fill: float | None = None  # for a gap
    first_day: str | None = None
    kind: Literal["numbers"] = "numbers"

    @property
    def names(self) -> list[str]:
        return [self.column]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        filled = values if self.fill is None else np.where(np.isnan(values), self.fill, values)
        return (filled - self.offset) / (self.unit or np.inf)

    def read(self, column: ParsedColumn, decimal: str | None) -> np.ndarray:
        if column.is_blank:
            values = np.full(len(column.codes), np.nan)
        elif self.first_day:
            values = days(column, self.first_day)[0]
        elif (numbers := column.numbers(decimal)) is None:
            raise column.words_among_numbers()
        else:
            values = finite(column, numbers)
        if self.fill is None and np.isnan(values).any():
            raise InputError(f"column {column.name!r} has gaps, and this model was saved with no value to fill them")
        return values


@dataclass(frozen=True)
class Levels:
    """A feature for each level, and one more for gaps if there were any. Any other value is in none of them."""

    column: str
    levels: tuple[str, ...]
    has_gaps: bool
    kind: Literal["levels"] = "levels"

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in [*self.levels, *["(missing)"] * self.has_gaps]]

    def read(self, column: ParsedColumn, decimal: str | None) -> np.ndarray:
        """Each row's place among the levels. A gap is -1, and a new value -2."""
        if column.is_empty:
            return column.codes
        codes, names = column.levels
        exact = {level: at for at, level in enumerate(self.levels)}
        loose = {spelling(level): at for level, at in exact.items()}
        return np.array([*(exact.get(str(name), loose.get(spelling(name), -2)) for name in names.tolist()), -1])[codes]


Feature = Numbers | Levels


@dataclass(frozen=True)
class Encoding:
    """`groups` has each protected column, with its cut points if any. The last five are options of the table."""

    features: tuple[Feature, ...]
    groups: dict[str, list[float] | None]
    ready_made: bool = False  # the features are the columns of a matrix, as in an .npz file
    separate: bool = False
    merge_small: int = 0
    keep_missing: bool = False
    missing: list[str] | None = None
    decimal: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for feature in self.features for name in feature.names]

    def of_matrix(self, matrix: np.ndarray) -> np.ndarray:
        if matrix.shape[1] != len(self.features):
            raise InputError(f"X has {matrix.shape[1]:,} features, but the model was fitted on {len(self.features):,}")
        numbers = [each for each in self.features if isinstance(each, Numbers)]
        offsets, units = np.array([(each.offset, each.unit or np.inf) for each in numbers]).T
        return (matrix - offsets) / units if offsets.any() or (units != 1).any() else matrix

    def of_columns(self, columns: Columns, names: Sequence[str], n_rows: int) -> tuple[np.ndarray, list[str]]:
        """The matrix and the notice. `names` are the features' columns as this table spells them."""
        values, mixed = [], []
        for feature, name in zip(self.features, names, strict=True):
            try:
                values.append(feature.read(columns[name], columns.decimal))
            except WordsAmongNumbers as error:
                mixed.append(error)
        if mixed:
            raise columns.refusal(mixed, features=False)
        counts = {
            "gaps, treated as in the fit": [np.isnan(v) if v.dtype.kind == "f" else v == -1 for v in values],
            "new categories, which count as none of the known ones": [
                (v == -2) & (v.dtype.kind != "f") for v in values
            ],
        }
        found = {
            what: [f"{name} ({rows.sum():,})" for name, rows in zip(names, masks, strict=True) if rows.any()]
            for what, masks in counts.items()
        }
        return matrix_of(self.features, values, n_rows), [f"{k}: {listing(v, 30)}" for k, v in found.items() if v]


def matrix_of(features: Sequence[Feature], values: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    starts = np.cumsum([0, *(len(feature.names) for feature in features)])
    X = np.zeros((n_rows, starts[-1]))
    for first in range(0, n_rows, _BLOCK):
        block = X[first : first + _BLOCK]
        for feature, at, column in zip(features, starts[:-1], values, strict=True):
            cells = column[first : first + _BLOCK]
            if isinstance(feature, Numbers):
                block[:, at] = feature.scaled(cells)
            else:
                places = np.where(cells == -1, len(feature.levels), cells) if feature.has_gaps else cells
                rows = np.flatnonzero(places >= 0)
                block[rows, at + places[rows]] = 1
    return X


def scale_of(values: np.ndarray, scaling: str) -> tuple[np.ndarray, np.ndarray]:
    """Each column's offset and unit."""
    if scaling == "none":
        return np.zeros(values.shape[1:]), np.ones(values.shape[1:])
    width = np.ptp(values, axis=0)
    return (
        (values.mean(axis=0), values.std(axis=0) * (width > 0))
        if scaling == "standard"
        else (values.min(axis=0), width)
    )


def finite(column: ParsedColumn, numbers: np.ndarray) -> np.ndarray:
    if (huge := np.abs(numbers) > LARGEST_FEATURE).any():
        where = column.where(column.codes[huge.argmax()])
        raise InputError(f"{where} is infinite or huge; correct it, or use --missing VALUE or --drop COLUMN")
    return numbers


def days(column: ParsedColumn, first_day: str | None = None) -> tuple[np.ndarray, str]:
    """Each row's days since `first_day`, or else since the earliest, and that day."""
    dates = pd.to_datetime(column.values, format="ISO8601", errors="coerce", utc=True)
    start = pd.Timestamp(first_day) if first_day else dates.min()
    found = np.r_[((dates - start) / pd.Timedelta(days=1)).to_numpy(float), np.nan][column.codes]
    if (unread := np.isnan(found) & (column.codes >= 0)).any():
        value = column.codes[unread.argmax()]
        raise InputError(f"{column.where(value)} holds {column.values[value]!r}; as a feature, write it as 2024-12-31")
    return found, start.isoformat()
