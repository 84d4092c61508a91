"""From what a user passes to the subject of an audit. The model's output is kept apart from the features here."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import MatrixLike
from rfc.datasets import as_numbers

_TRAINED = {"1", "1.0", "true", "yes", "y", "train", "training"}
_NOT_TRAINED = {"0", "0.0", "false", "no", "n", "test", "val", "valid", "validation", "holdout"}


def features_without(X: MatrixLike, *others: object) -> tuple[np.ndarray, tuple[str, ...]]:
    """X as numbers, and their names. A table loses the columns that were also passed in another role."""
    names: tuple[str, ...] = ()
    if isinstance(X, pd.DataFrame):
        columns = [
            column
            for each in others
            if isinstance(each, pd.Series | pd.DataFrame)
            for _, column in pd.DataFrame(each).items()
        ]
        X = X.drop(columns=[column.name for column in columns if column.name in X and X[column.name].equals(column)])
        names = tuple(map(str, X.columns))
    numbers, encoded = as_numbers(X if hasattr(X, "shape") else np.asarray(X), strict=True)
    if not numbers.size:
        raise InputError("X has no usable feature for the adversaries")
    return (numbers if isinstance(numbers, np.ndarray) else numbers.toarray()), encoded or names


def attributes(X: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each attribute's first column and its values. A run of one-hot columns is one attribute, with codes."""
    binary, start = ((X == 0) | (X == 1)).all(axis=0), 0
    while start < X.shape[1]:
        stop, ones = start, np.zeros(len(X))
        while stop < X.shape[1] and binary[stop] and ones.max() <= 1 and ones.min() < 1:
            stop, ones = stop + 1, ones + X[:, stop]
        one_hot = stop > start + 1 and (ones == 1).all()
        yield start, X[:, start:stop].argmax(axis=1) if one_hot else X[:, start]
        start = stop if one_hot else start + 1


def integer_codes(X: np.ndarray) -> np.ndarray:
    """X with a column for each attribute, so that a shallow tree meets each one once."""
    return np.column_stack([values for _, values in attributes(X)])


def training_rows(values: ArrayLike, n_rows: int) -> np.ndarray:
    found = checks.categories(values, "train", n_rows)
    words = [str(name).strip().lower() for name in found.names.tolist()]
    unknown = [word for word in words if word not in _TRAINED | _NOT_TRAINED]
    if unknown:
        raise InputError(f"train must mark every row with 1 or 0, true or false, or train or test, not {unknown[0]!r}")
    return np.isin(words, list(_TRAINED))[found.codes]
