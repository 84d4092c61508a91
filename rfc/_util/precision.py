"""When squared distances may be expanded in single precision, which halves the work on large data."""

import numpy as np
from scipy.spatial.distance import cdist

_SMALL = 2**16  # numbers, which are in cache at either precision
_PROBES = 64


def single_is_enough(X: np.ndarray, norms: np.ndarray) -> bool:
    """Whether the data is large, and its errors would stay far below the distances between nearby rows.

    They would not if a few outliers were very far away, or if the clusters were. `norms` are the rows' squared ones.
    """
    if X.size <= _SMALL or not 1e-20 < norms.mean() <= norms.max() < 1e30:
        return False
    some = X[np.random.default_rng(0).integers(len(X), size=_PROBES)]
    apart = cdist(some, some, "sqeuclidean")
    return bool(norms.mean() < 1e3 * np.median(np.where(apart > 0, apart, np.inf).min(axis=1)) < np.inf)
