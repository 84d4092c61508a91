"""Checks on the data that users pass in. Each returns the value in the form that the rest of rfc works on."""

from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Categories:
    """A column of groups, classes or clusters: row i holds ``names[codes[i]]``, and the names are sorted."""

    codes: np.ndarray
    names: np.ndarray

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


def aligned(**inputs: object) -> pd.Index | None:
    """Rows are matched by position, so pandas objects of one length must have the same index. Returns the first."""
    indexed = [(name, value.index) for name, value in inputs.items() if isinstance(value, pd.Series | pd.DataFrame)]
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
        occur = values.counts > 0
        return Categories((occur.cumsum() - 1)[values.codes], values.names[occur])
    values = values.to_frame() if isinstance(values, pd.MultiIndex) else values
    if isinstance(values, pd.DataFrame) and values.shape[1]:
        columns = [cells.to_numpy() for _, cells in values.items()]
    else:
        columns = list(array.T) if (array := _array(values)).ndim == 2 and array.size else [array]
    if len(columns) > 1 and all(isinstance(each[0], float | np.floating) for each in columns if len(each)):
        numbers = pd.DataFrame(np.column_stack(columns)).apply(pd.to_numeric, errors="coerce").to_numpy()
        if np.nansum(numbers % 1) and np.allclose(numbers.sum(axis=1), 1, atol=0.02):
            raise InputError(f"sensitive_features holds probabilities; {_ONE_EACH}")
    return intersect(columns, n_rows)


def groups(values: ArrayLike, n_rows: int | None = None) -> Categories:
    """`sensitive`, with the two groups or more that fairness needs."""
    encoded = sensitive(values, n_rows)
    several_groups(encoded, InputError)
    return encoded


def several_groups(encoded: Categories, error: type[InputError]) -> None:
    if len(encoded.names) < 2:
        raise error(f"every row is in the single group {encoded.names.tolist()[0]!r}; fairness needs two")


def group_sizes(encoded: Categories, k: int) -> None:
    """A group with fewer rows than there are clusters makes every clustering unfair."""
    if (size := encoded.counts.min()) < k:
        name = encoded.names.tolist()[encoded.counts.argmin()]
        raise InputError(
            f"the group {name!r} has {size:,} row(s), too few to appear in each of k = {k} clusters; "
            "merge it with another, or lower k"
        )


def features(X: MatrixLike) -> np.ndarray:
    """A finite, C-ordered float64 array of shape (n_rows, n_features)."""
    if sparse.issparse(X):
        raise InputError("X is sparse: pass X.toarray(), or use fsc with affinity='precomputed' for a graph")
    try:
        if np.iscomplexobj(X):
            raise TypeError("it holds complex numbers")
        array = np.ascontiguousarray(X.astype(float).filled(np.nan) if np.ma.is_masked(X) else X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold real numbers only ({error}); rfc.datasets.load encodes a table") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"X must have shape (rows, features), but has shape {array.shape}")
    if not (array.min() >= -LARGEST_FEATURE and array.max() <= LARGEST_FEATURE):
        bad = np.argwhere(~(np.abs(array) <= LARGEST_FEATURE))
        row, column = bad[0]
        raise InputError(
            f"X holds {len(bad):,} NaN, infinite or huge value(s), "
            f"first {array[row, column]} in row {row}, column {column}"
        )
    return array
