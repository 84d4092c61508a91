"""A value for each row: plain, binary, or one of some categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError

Label = str | float  # a group's name
_BLANKS = ("", "nan", "<NA>", "NaT")  # the others are what a gap becomes when it is turned into text


@dataclass(frozen=True, eq=False)
class Attribute:
    """Groups that are compared with each other, such as those of sex. It has a `name` if there are several."""

    name: str
    levels: np.ndarray  # for each kind of row, the place of its group in `names`, or -1 if it gave none
    names: np.ndarray
    merged: tuple[str, ...] = ()  # small groups that one of these stands for

    @property
    def members(self) -> np.ndarray:
        """1 where a kind of row is in a group, shape (n_kinds, n_groups)."""
        return (self.levels[:, None] == np.arange(len(self.names))).astype(np.int64)

    @property
    def labels(self) -> list[Label]:
        return [f"{self.name}={name}" if self.name else name for name in self.names.tolist()]

    def among(self, kinds: np.ndarray | slice) -> "Attribute":
        """For only some kinds of row, without the groups that are then empty."""
        present = np.isin(np.arange(len(self.names)), self.levels[kinds])
        return replace(self, levels=np.r_[present.cumsum() - 1, -1][self.levels[kinds]], names=self.names[present])


@dataclass(frozen=True, eq=False)
class Merging:
    """What was reported before the groups of under `least` rows were merged."""

    least: int
    reports: tuple[Attribute, ...]  # their `levels` are those of the rows
    tallies: tuple[np.ndarray, ...]  # for each, in the whole table: the rows of each group, and last those with none

    @classmethod
    def of(cls, reports: Sequence[Attribute], least: int) -> Self:
        tallies = [np.roll(np.bincount(each.levels + 1, minlength=len(each.names) + 1), -1) for each in reports]
        return cls(least, tuple(reports), tuple(tallies))

    def among(self, rows: np.ndarray) -> Self:
        return replace(self, reports=tuple(replace(each, levels=each.levels[rows]) for each in self.reports))


@dataclass(frozen=True)
class Categories:
    """A column of groups, classes or clusters: row i holds ``names[codes[i]]``, and the names are sorted.

    With `attributes`, the names are kinds of row, such as "Female & Black", and fairness is about those attributes.
    """

    codes: np.ndarray
    names: np.ndarray
    attributes: tuple[Attribute, ...] = ()
    index: pd.Index | None = None  # of the pandas object that it was made from
    merging: Merging | None = None
    dropped: int = 0  # further rows of its table, which were left out

    @property
    def each(self) -> tuple[Attribute, ...]:
        return self.attributes or (Attribute("", np.arange(len(self.names)), self.names),)

    @property
    def reports(self) -> tuple[Attribute, ...]:
        """The attributes before any merging, with the `levels` of the rows."""
        if self.merging is not None:
            return self.merging.reports
        return tuple(replace(each, levels=each.levels[self.codes]) for each in self.each)

    @property
    def derivation(self) -> list[object]:
        """What a refit on lies depends on besides the `values`, for a hash. Empty unless groups are merged."""
        if self.merging is None:
            return []
        return [self.merging.least, *((each.names.tolist(), each.levels.tolist()) for each in self.reports)]

    @property
    def ungrouped(self) -> int:
        """The rows that gave no group for some attribute."""
        return int(self.counts[np.any([each.levels < 0 for each in self.each], axis=0)].sum())

    @property
    def has_gaps(self) -> bool:
        return any(each.levels.min() < 0 for each in self.attributes)

    @property
    def table_rows(self) -> int:
        """What a share of liars is a share of. Withholding a group, and so being dropped, does not lower it."""
        return len(self.codes) + self.dropped

    @property
    def plain(self) -> bool:
        """Whether its names are simply the groups."""
        return len(self.attributes) < 2 and not self.has_gaps

    @property
    def shape(self) -> tuple[int]:
        """By this, scikit-learn knows to give each fold its own rows, which it asks for as ``groups[rows, ...]``."""
        return (len(self.codes),)

    def __getitem__(self, key: np.ndarray | tuple[np.ndarray, EllipsisType]) -> "Categories":
        rows = key[0] if isinstance(key, tuple) else key
        index = None if self.index is None else self.index[rows]
        merging = None if self.merging is None else self.merging.among(rows)
        return Categories(self.codes[rows], self.names, self.attributes, index, merging).occurring()

    def occurring(self) -> "Categories":
        """Without the names that no row has."""
        occur = self.counts > 0
        attributes = tuple(each.among(occur) for each in self.attributes)
        return replace(self, codes=(occur.cumsum() - 1)[self.codes], names=self.names[occur], attributes=attributes)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.names))

    @property
    def values(self) -> np.ndarray:
        return self.names[self.codes]

    def storable(self) -> "Categories":
        """With text in place of names that a run's files cannot hold, such as the intervals of `pandas.cut`."""
        if self.names.dtype.kind in "biufU":
            return self
        renamed = categories([str(name) for name in self.names], "a name")
        return Categories(renamed.codes[self.codes], renamed.names, dropped=self.dropped)


def as_array(values: object) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        array = np.ma.getdata(values).astype(object)
        array[np.ma.getmaskarray(values)] = None
        return array
    # NumPy would turn a NaN in a list of strings into the group "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def column(values: ArrayLike, what: str, n_rows: int | None = None) -> np.ndarray:
    """One value per row, of any type. `what` names the column in messages."""
    array = as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not len(array):
        raise InputError(f"{what} must hold one value per row, but has shape {array.shape}")
    if n_rows is not None and len(array) != n_rows:
        raise InputError(f"unequal lengths: {what} has {len(array):,} values for {n_rows:,} rows")
    return np.char.decode(array, "utf-8", "backslashreplace") if array.dtype.kind == "S" else array


def categories(values: ArrayLike, what: str, n_rows: int | None = None) -> Categories:
    array = column(values, what, n_rows)
    try:
        codes, names = pd.factorize(array, sort=True)
    except TypeError:  # values that have no order, such as an Enum's
        codes, names = pd.factorize(pd.Series(array).map(str, na_action="ignore").to_numpy(object), sort=True)
    missing = np.flatnonzero(_gaps(codes, names))
    if missing.size:
        raise InputError(f"{what} is missing in {missing.size:,} row(s), first in row {missing[0]}")
    if names.dtype == object:
        if len({isinstance(name, str) for name in names}) > 1:
            raise InputError(f"{what} mixes text and numbers, such as {names[0]!r} and {names[-1]!r}")
        names = np.array([" & ".join(map(str, name)) if isinstance(name, tuple) else name for name in names])
    return Categories(codes, names)


def gaps(array: np.ndarray) -> np.ndarray:
    """The rows that `categories` would call missing."""
    return _gaps(*pd.factorize(array))


def _gaps(codes: np.ndarray, names: np.ndarray) -> np.ndarray:
    blank = [isinstance(name, str) and name.strip() in _BLANKS for name in names] if names.dtype.kind in "OUT" else []
    return np.array([*blank, True])[codes] if any(blank) else codes < 0


def binary(values: ArrayLike, what: str, n_rows: int | None = None) -> np.ndarray:
    """A column of 0 and 1, as booleans."""
    array = column(values, what, n_rows)
    if array.dtype.kind in "biuf":
        ones = array == 1
        valid = ones | (array == 0)
    else:
        ones, valid = (pd.Series(array).isin(wanted).to_numpy() for wanted in ([1], [0, 1]))
    if not valid.all():
        row = valid.argmin()
        raise InputError(f"{what} must be binary (0 or 1), but row {row} holds {array[row : row + 1].tolist()[0]!r}")
    return ones


def weights(values: ArrayLike, what: str, n_rows: int | None = None) -> np.ndarray:
    """Survey weights, scaled so that the largest is 1."""
    array = column(values, what, n_rows)
    numbers = pd.to_numeric(pd.Series(array), errors="coerce").to_numpy(float, na_value=np.nan)
    valid = np.isfinite(numbers) & (numbers >= 0)
    if not valid.all():
        row = valid.argmin()
        raise InputError(
            f"{what} must be numbers of at least 0, but row {row} holds {array[row : row + 1].tolist()[0]!r}"
        )
    if not numbers.any():
        raise InputError(f"{what} is 0 in every row")
    return numbers / numbers.max()
