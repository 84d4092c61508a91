"""Checks on the data that users pass in. Each returns the value in the form that the rest of rfc works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from rfc.errors import InputError

Matrix: TypeAlias = np.ndarray | sparse.sparray  # checked features: a row for each person
MatrixLike: TypeAlias = Any  # features as users pass them: an array, a sparse matrix or a table of any library

# Squared distances between larger values overflow once they are summed.
LARGEST_FEATURE = 1e100
MAX_GROUPS = 50  # in a table, and of measurements
_MOST_NAMED_GROUPS = 1_000
_ONE_EACH = "give each row one group, such as the argmax of its probabilities, or a band from pandas.cut"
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
    def labels(self) -> list[Any]:
        return [f"{self.name}={name}" if self.name else name for name in self.names.tolist()]

    def among(self, kinds: np.ndarray) -> "Attribute":
        """For only some kinds of row, without the groups that are then empty."""
        present = np.isin(np.arange(len(self.names)), self.levels[kinds])
        return replace(self, levels=np.r_[present.cumsum() - 1, -1][self.levels[kinds]], names=self.names[present])


@dataclass(frozen=True)
class Categories:
    """A column of groups, classes or clusters: row i holds ``names[codes[i]]``, and the names are sorted.

    With `attributes`, the names are kinds of row, such as "Female & Black", and fairness is about those attributes.
    """

    codes: np.ndarray
    names: np.ndarray
    attributes: tuple[Attribute, ...] = ()
    index: pd.Index | None = None  # of the pandas object that it was made from

    @property
    def each(self) -> tuple[Attribute, ...]:
        return self.attributes or (Attribute("", np.arange(len(self.names)), self.names),)

    @property
    def has_gaps(self) -> bool:
        return any(each.levels.min() < 0 for each in self.attributes)

    @property
    def plain(self) -> bool:
        """Whether its names are simply the groups."""
        return len(self.attributes) < 2 and not self.has_gaps

    def __getitem__(self, rows: np.ndarray) -> "Categories":
        return sensitive(replace(self, codes=self.codes[rows], index=None if self.index is None else self.index[rows]))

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
        return Categories(renamed.codes[self.codes], renamed.names)


Groups: TypeAlias = ArrayLike | Categories  # as users pass them


def aligned(**inputs: object) -> pd.Index | None:
    """Rows are matched by position, so pandas objects of one length must have the same index. Returns the first."""
    given = (
        (name, value) for name, value in inputs.items() if isinstance(value, pd.Series | pd.DataFrame | Categories)
    )
    indexed = [(name, value.index) for name, value in given if value.index is not None]
    for (first, one), (second, other) in combinations(indexed, 2):
        if len(one) == len(other) and not one.equals(other):
            raise _disagreement(first, second)
    return indexed[0][1] if indexed else None


def in_order(values: Any, index: pd.Index | None, what: str) -> Any:
    """A value for each row, in the rows' order. `index` is theirs, if they have one.

    A pandas object is aligned if it has the same labels, and taken by position if its own labels show no reordering.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if index is not None and own.nlevels > index.nlevels:  # as groupby(...).apply leaves it
        own = own.droplevel(list(range(own.nlevels - index.nlevels)))
    if index is not None and (own.equals(index) or len(own) != len(index)):
        return values
    same_labels = index is not None and index.is_unique and own.is_unique and own.isin(index).all()
    # Labels 0, 1, 2... beside rows that were shuffled could be those rows' own, or just new ones.
    if same_labels and not own.equals(pd.RangeIndex(len(own))):
        return values.iloc[own.get_indexer(index)]
    last = own.get_level_values(-1)
    if same_labels or not (last.is_unique and last.is_monotonic_increasing):
        raise _disagreement("X", what)
    return values


def _disagreement(first: str, second: str) -> InputError:
    return InputError(
        f"the indexes of {first} and {second} disagree, so their rows may be different people; "
        "align them, or pass .to_numpy() to match them by position"
    )


def _array(values: Any) -> np.ndarray:
    if np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), None, np.ma.getdata(values).astype(object))  # type: ignore[call-overload]
    # NumPy would turn a NaN in a list of strings into the group "nan".
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def column(values: ArrayLike, what: str, n_rows: int | None = None) -> np.ndarray:
    """One value per row, of any type. `what` names the column in messages."""
    array = _array(values)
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
    blank = [isinstance(name, str) and name.strip() in _BLANKS for name in names] if names.dtype.kind in "OUT" else []
    if (missing := np.flatnonzero(np.isin(codes, [-1, *np.flatnonzero(blank)]) if any(blank) else codes < 0)).size:
        raise InputError(f"{what} is missing in {missing.size:,} row(s), first in row {missing[0]}")
    if names.dtype == object:
        if len({isinstance(name, str) for name in names}) > 1:
            raise InputError(f"{what} mixes text and numbers, such as {names[0]!r} and {names[-1]!r}")
        names = np.array([" & ".join(map(str, name)) if isinstance(name, tuple) else name for name in names])
    return Categories(codes, names)


def gaps(array: np.ndarray) -> np.ndarray:
    """The rows that `categories` would call missing."""
    codes, names = pd.factorize(array)
    return np.r_[[isinstance(name, str) and name.strip() in _BLANKS for name in names], True].astype(bool)[codes]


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


def intersect(columns: Sequence[ArrayLike], n_rows: int | None = None) -> Categories:
    """The combinations that occur, named such as "Female & Black". A single column keeps its own names."""
    first, *others = (_attribute(values, n_rows) for values in columns)
    for other in others:
        codes, pairs = pd.factorize(first.codes * len(other.names) + other.codes)
        names = [f"{first.names[a]} & {other.names[b]}" for a, b in zip(*divmod(pairs, len(other.names)), strict=True)]
        if len(set(names)) < len(names):
            raise InputError("group values that contain ' & ' give two intersections the same name; rename them")
        if len(names) > _MOST_NAMED_GROUPS:
            raise InputError(f"the columns of sensitive_features make {len(names):,} groups, too many; {_ONE_EACH}")
        by_name = categories(names, "sensitive_features")
        first = Categories(by_name.codes[codes], by_name.names)
    return first


def _attribute(values: ArrayLike, n_rows: int | None) -> Categories:
    found = categories(values, "sensitive_features", n_rows)
    measured = found.names.dtype.kind == "f" and (found.names % 1).any()
    if len(found.names) > (MAX_GROUPS if measured else _MOST_NAMED_GROUPS):
        raise InputError(
            f"sensitive_features has {len(found.names):,} different values, too many for groups; {_ONE_EACH}"
        )
    return found


def sensitive(values: ArrayLike | Categories, n_rows: int | None = None) -> Categories:
    """Encode the protected groups. Several columns make intersections."""
    if isinstance(values, Categories):  # lies may have emptied a group
        occur, codes = values.counts > 0, column(values.codes, "sensitive_features", n_rows)
        attributes = tuple(each.among(occur) for each in values.attributes)
        return Categories((occur.cumsum() - 1)[codes], values.names[occur], attributes, values.index)
    return intersect(columns_of(values), n_rows)


def columns_of(values: ArrayLike) -> list[np.ndarray]:
    """One protected attribute, or each of several."""
    values = values.to_frame() if isinstance(values, pd.MultiIndex) else values
    if isinstance(values, pd.DataFrame) and values.shape[1]:
        columns = [cells.to_numpy() for _, cells in values.items()]
    else:
        columns = list(array.T) if (array := _array(values)).ndim == 2 and array.size else [array]
    if len(columns) > 1 and all(isinstance(each[0], float | np.floating) for each in columns if len(each)):
        numbers = pd.DataFrame(np.column_stack(columns)).apply(pd.to_numeric, errors="coerce").to_numpy()
        if np.nansum(numbers % 1) and np.allclose(numbers.sum(axis=1), 1, atol=0.02):
            raise InputError(f"sensitive_features holds probabilities; {_ONE_EACH}")
    return columns


def groups(values: ArrayLike | Categories, n_rows: int | None = None) -> Categories:
    """`sensitive`, with the two groups or more that fairness needs."""
    encoded = sensitive(values, n_rows)
    several_groups(encoded, InputError)
    return encoded


def several_groups(encoded: Categories, error: type[InputError]) -> None:
    if max(len(each.names) for each in encoded.each) < 2:
        raise error(f"every row is in the single group {encoded.names.tolist()[0]!r}; fairness needs two")


def group_sizes(encoded: Categories, k: int) -> None:
    """A group with fewer rows than there are clusters makes every clustering unfair."""
    for attribute in encoded.each:
        if (sizes := encoded.counts @ attribute.members).min(initial=k) < k:
            name = attribute.labels[sizes.argmin()]
            apart = ", --separate for fairness on each attribute by itself" * (" & " in str(name))
            raise InputError(
                f"the group {name!r} has {sizes.min():,} row(s), too few to appear in each of k = {k} clusters; use "
                f"--merge-small N to merge the groups of under N rows{apart}, or a lower k. In Python, see "
                "rfc.protected_groups"
            )


def features(X: MatrixLike) -> np.ndarray:
    """A finite, C-ordered float64 array of shape (n_rows, n_features)."""
    if sparse.issparse(X):
        raise InputError("X is sparse: pass X.toarray(), or use fsc with affinity='precomputed' for a graph")
    try:
        array = X.astype(float).filled(np.nan) if np.ma.is_masked(X) else np.asarray(X)
        if np.iscomplexobj(array):
            raise TypeError("Complex data not supported")
        array = np.ascontiguousarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold real numbers only ({error}); rfc.datasets.load encodes a table") from None
    # scikit-learn's estimator checks look for some of these words.
    if array.ndim != 2 or not len(array):
        raise InputError(f"X must have shape (rows, features), but has shape {array.shape}. Reshape your data")
    if not array.size:
        raise InputError(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    if not (array.min() >= -LARGEST_FEATURE and array.max() <= LARGEST_FEATURE):
        bad = np.argwhere(~(np.abs(array) <= LARGEST_FEATURE))
        row, column = bad[0]
        raise InputError(
            f"X holds {len(bad):,} NaN, infinite or huge value(s), "
            f"first {array[row, column]} in row {row}, column {column}"
        )
    return array
