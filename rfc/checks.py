"""Checks on what users pass in. Each returns the value in the form that the rest of rfc works on."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from rfc.errors import InputError

T = TypeVar("T")

# Squared distances between larger values overflow once they are summed.
_LARGEST_FEATURE = 1e100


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


def categories(values: Any, what: str, n_rows: int | None = None) -> Categories:
    """Encode one value per row, of any type. `what` names the column in messages."""
    # NumPy would turn a NaN in a list of strings into the group "nan".
    column = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1 or not len(column):
        raise InputError(f"{what} must hold one value per row, but has shape {column.shape}")
    if n_rows is not None and len(column) != n_rows:
        raise InputError(f"unequal lengths: {what} has {len(column):,} values for {n_rows:,} rows")
    if column.dtype.kind == "S":
        column = np.char.decode(column, "utf-8", "backslashreplace")
    codes, names = pd.factorize(column, sort=True)
    if (missing := np.flatnonzero(codes < 0)).size:
        raise InputError(f"{what} is missing in {missing.size:,} row(s), first in row {missing[0]}")
    if names.dtype == object:
        if len({isinstance(name, str) for name in names}) > 1:
            raise InputError(f"{what} mixes text and numbers, such as {names[0]!r} and {names[-1]!r}")
        names = np.array(names.tolist())
    return Categories(codes, names)


def groups(values: Any, n_rows: int | None = None) -> Categories:
    """Encode the protected groups, of which fairness needs at least two."""
    encoded = categories(values, "sensitive_features", n_rows)
    if len(encoded.names) < 2:
        raise InputError(f"every row is in the single group {encoded.names.tolist()[0]!r}; fairness needs two")
    return encoded


def features(X: Any) -> np.ndarray:
    """A finite, C-ordered float64 array of shape (n_rows, n_features)."""
    if sparse.issparse(X):
        raise InputError("X is sparse: pass X.toarray(), or use fsc with affinity='precomputed' for a graph")
    try:
        if np.iscomplexobj(X):
            raise TypeError("it holds complex numbers")
        array = np.ascontiguousarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold real numbers only: {error}") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"X must have shape (rows, features), but has shape {array.shape}")
    if not (array.min() >= -_LARGEST_FEATURE and array.max() <= _LARGEST_FEATURE):
        bad = np.argwhere(~(np.abs(array) <= _LARGEST_FEATURE))
        row, column = bad[0]
        raise InputError(
            f"X holds {len(bad):,} NaN, infinite or huge value(s), "
            f"first {array[row, column]} in row {row}, column {column}"
        )
    return array


def integer(value: Any, what: str, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{what} must be a whole number {allowed}, not {value!r}")
    return int(value)


def share(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{what} must be at least 0 and below 1 (0.15 means 15%), not {value!r}")
    return float(value)


def flag(value: Any, what: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, not {value!r}")
    return bool(value)


def one_of(name: Any, known: Collection[str], what: str) -> str:
    if not isinstance(name, str) or name not in known:
        raise InputError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    return name


def lookup(name: Any, registry: Mapping[str, T], what: str) -> T:
    return registry[one_of(name, registry, what)]
