"""The features."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from rfc._util.errors import InputError

Matrix: TypeAlias = np.ndarray | sparse.sparray  # checked features: a row for each person
MatrixLike: TypeAlias = Any  # features as users pass them: an array, a sparse matrix or a table of any library

# Squared distances between larger values overflow once they are summed.
LARGEST_FEATURE = 1e100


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
