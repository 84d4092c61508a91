"""From what a user passes to the subject of an audit. The model's output is kept apart from the features here."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import MatrixLike
from rfc.datasets import as_numbers
from rfc.datasets.table import listing
from rfc.errors import InputError

_TRAINED = {"1", "1.0", "true", "yes", "y", "train", "training"}
_NOT_TRAINED = {"0", "0.0", "false", "no", "n", "test", "val", "valid", "validation", "holdout"}


def features_without(X: MatrixLike, *others: ArrayLike | None) -> tuple[np.ndarray, tuple[str, ...]]:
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
    numbers, encoded = as_numbers(X if hasattr(X, "shape") else np.asarray(X))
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


def predict(model: Any, X: MatrixLike, groups: ArrayLike, threshold: float | None) -> ArrayLike:
    """A fitted model's predictions, or with a threshold its scores. It is asked once, with a seed if it takes one."""
    method = (
        "predict" if threshold is None else "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    )
    try:
        function = getattr(model, method)
        accepted = inspect.signature(function).parameters
        extra = {"sensitive_features": groups, "random_state": 0}
        output = function(X, **{name: value for name, value in extra.items() if name in accepted})
    except Exception as error:  # the user's code
        raise InputError(f"{type(model).__name__}.{method} failed: {type(error).__name__}: {error}") from None
    return np.asarray(output)[:, -1] if method == "predict_proba" else output


def outcomes(values: ArrayLike, what: str, n_rows: int, positive: Any = None) -> np.ndarray:
    """0 or 1. Of two other values, the `positive` one is by default the later in sorted order."""
    found = checks.categories(values, what, n_rows)
    if len(found.names) > 2:
        advice = "; scores need a threshold" if what == "predictions" and found.names.dtype.kind == "f" else ""
        raise InputError(
            f"{what} must be binary, but has {len(found.names):,} values: {listing(found.names.tolist(), 4)}{advice}"
        )
    texts = [str(name) for name in found.names.tolist()]
    if positive is not None and str(positive) in texts:
        return (found.codes == texts.index(str(positive))).astype(int)
    if set(found.names.tolist()) <= {0, 1}:
        return found.values.astype(int)
    if positive is not None:
        raise InputError(f"{what} has no value {positive!r}, only {listing(texts)}")
    if what == "predictions" and found.names.dtype.kind == "f" and (found.names % 1).any():
        raise InputError(f"predictions must be binary, but holds {listing(texts)}; scores need a threshold")
    return found.codes


def thresholded(scores: ArrayLike, threshold: float, n_rows: int) -> np.ndarray:
    numbers = pd.to_numeric(pd.Series(checks.column(scores, "predictions", n_rows)), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        raise InputError(f"with a threshold, predictions must be numbers, but row {np.isnan(numbers).argmax()} is not")
    return (numbers >= threshold).astype(int)


def training_rows(values: ArrayLike, n_rows: int) -> np.ndarray:
    found = checks.categories(values, "train", n_rows)
    words = [str(name).strip().lower() for name in found.names.tolist()]
    if unknown := [word for word in words if word not in _TRAINED | _NOT_TRAINED]:
        raise InputError(f"train must mark every row with 1 or 0, true or false, or train or test, not {unknown[0]!r}")
    return np.isin(words, list(_TRAINED))[found.codes]
