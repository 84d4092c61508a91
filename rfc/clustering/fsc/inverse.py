"""An inverse of the shifted Laplacian, which turns its lowest eigenvectors into the dominant ones."""

from typing import Any

import numba
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_ALWAYS_FACTORISE = 10_000
_WIDEST_BAND = 1_500
_DEGREE = 16


class Inverse:
    """Exact, by a sparse factorisation, unless its factors would be nearly dense; then a polynomial.

    The Laplacian must be in reverse Cuthill-McKee order, whose bandwidth says how dense they would be.
    Either form shares the Laplacian's eigenvectors and magnifies the lowest most.
    """

    def __init__(self, laplacian: sparse.csr_array) -> None:
        self._laplacian = laplacian
        rows, columns = laplacian.nonzero()
        degrees = laplacian.diagonal()
        self.top = float((degrees[rows] + degrees[columns])[rows != columns].max())  # bounds the eigenvalues
        self._factors = None
        if len(degrees) <= _ALWAYS_FACTORISE or (rows - columns).max() <= _WIDEST_BAND:
            shifted = laplacian + 1e-7 * self.top * sparse.eye_array(len(degrees))
            self._factors = splu(
                shifted.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Inverse, (self._laplacian,)  # SuperLU's factors do not pickle

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """Apply it to the columns of an array of shape (n_rows, m)."""
        if self._factors is not None:
            return self._factors.solve(vectors)
        L = self._laplacian
        indices = L.indices.astype(np.uint32)
        return np.column_stack([_chebyshev(L.indptr, indices, L.data, v.copy(), self.top) for v in vectors.T])


@numba.njit(cache=True, fastmath=True)
def _chebyshev(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, residual: np.ndarray, top: float
) -> np.ndarray:
    """A fixed number of Chebyshev iterations on L x = residual, tuned to the eigenvalues above top / 100."""
    centre, half_width = 0.505 * top, 0.495 * top
    rho = half_width / centre
    step, following, x = residual / centre, np.empty_like(residual), np.zeros_like(residual)
    for _ in range(_DEGREE):
        new_rho = 1 / (2 * centre / half_width - rho)
        for i in range(len(x)):
            product = 0.0
            for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                product += values[entry] * step[columns[entry]]
            x[i] += step[i]
            residual[i] -= product
            following[i] = new_rho * (rho * step[i] + 2 / half_width * residual[i])
        step, following, rho = following, step, new_rho
    return x
