"""Two ways to reach the low end of a Laplacian's spectrum: a sparse factorisation, or polynomials.

Both offer `invert`, which magnifies the low eigenvectors in the columns of an (n_rows, m) array, and `lowest`,
which finds the lowest eigenvectors outside the orthonormal rows of `null`, and returns them as rows.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from rfc._util.compiled import kernel
from rfc._util.errors import SolverError

_WIDTH = 8  # blocks fill whole cache lines
_INVERSE_DEGREE = 32
_MAX_ROUNDS = 500


def spectral_bound(laplacian: sparse.csr_array) -> float:
    """No eigenvalue exceeds the largest degree plus mean neighbouring degree (Merris)."""
    degrees = laplacian.diagonal()
    return float(((abs(laplacian) @ degrees)[degrees > 0] / degrees[degrees > 0]).max())


class Factorised:
    """Exact solves with the slightly shifted Laplacian."""

    tolerance = 1e-6  # on residuals, relative to the highest eigenvalue sought

    def __init__(self, laplacian: sparse.csr_array) -> None:
        self._laplacian = laplacian
        self.top = spectral_bound(laplacian)
        shifted = laplacian + 1e-7 * self.top * sparse.eye_array(laplacian.shape[0])
        self._factors = splu(shifted.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def __reduce__(self) -> tuple[Any, ...]:
        return Factorised, (self._laplacian,)  # SuperLU's factors do not pickle

    def invert(self, vectors: np.ndarray) -> np.ndarray:
        return self._factors.solve(vectors)

    def lowest(self, count: int, null: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # Lanczos finds one vector per distinct eigenvalue. So look again outside those found, until the best
        # that is left is no lower than the count-th.
        found, values = self._lanczos(count, null, rng)
        while True:
            vector, value = self._lanczos(1, np.vstack([null, found]), rng)
            if value[0] >= np.sort(values)[count - 1] * (1 - 1e-9) - 1e-14 * self.top:
                return found
            found, values = np.vstack([found, vector]), np.r_[values, value]

    def _lanczos(self, count: int, known: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        def project(vector: np.ndarray) -> np.ndarray:
            return vector - (known @ vector) @ known

        n = known.shape[1]
        operator = LinearOperator((n, n), lambda v: project(self.invert(project(v))), dtype=float)
        _, vectors = eigsh(operator, count, which="LA", v0=project(rng.standard_normal((n,))), tol=1e-10, rng=rng)
        return vectors.T, np.einsum("ij,ij->j", vectors, self._laplacian @ vectors)


class Polynomial:
    """Chebyshev polynomials of the Laplacian, for large graphs whose factors would be nearly dense."""

    tolerance = 1e-4

    def __init__(self, laplacian: sparse.csr_array) -> None:
        self._laplacian = laplacian
        self.top = spectral_bound(laplacian)

    def invert(self, vectors: np.ndarray) -> np.ndarray:
        """A fixed number of Chebyshev iterations on L x = vectors, tuned to the eigenvalues above top / 400."""
        centre, half_width = self.top * 401 / 800, self.top * 399 / 800
        rho = half_width / centre
        solution, residual, step = np.zeros_like(vectors), vectors.copy(), vectors / centre
        for _ in range(_INVERSE_DEGREE):
            solution += step
            residual -= self._laplacian @ step
            last, rho = rho, 1 / (2 * centre / half_width - rho)
            step *= rho * last
            step += 2 * rho / half_width * residual
        return solution

    def lowest(self, count: int, null: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Filtered subspace iteration. It works on a whole block, so repeated eigenvalues need no care."""
        L = self._laplacian
        # A block on the diagonal, such as a connected component, is filtered on its own while it is in cache.
        rows, columns = L.nonzero()
        reach = np.arange(L.shape[0])
        np.maximum.at(reach, rows, columns)
        edges = np.r_[0, np.flatnonzero(np.maximum.accumulate(reach) == np.arange(len(reach))) + 1]
        block = rng.standard_normal((L.shape[0], _WIDTH * -(-(count + 4 + count // 8) // _WIDTH)))
        for _ in range(_MAX_ROUNDS):
            block = linalg.qr(block - null.T @ (null @ block), mode="economic", check_finite=False)[0]
            image = L @ block
            values, rotation = np.linalg.eigh(block.T @ image)
            block = block @ rotation
            residuals = image @ rotation[:, :count] - block[:, :count] * values[:count]
            residual = np.linalg.norm(residuals, axis=0).max()
            if residual <= max(self.tolerance / 4 * values[count - 1], 1e-13 * self.top):
                return block[:, :count].T
            cut = min(max(values[-1], 1.02 * values[count - 1]), 0.9 * self.top)
            # The null space grows by about exp(2 x degree x sqrt(cut / top)), which must leave digits for the rest.
            degree = int(min(8 * np.sqrt(self.top / cut), 1_000))
            mapped = (2 * L - (self.top + cut) * sparse.eye_array(L.shape[0])).tocsr() / (self.top - cut)
            # Unsigned indices spare the kernel a check for negative ones, and single precision half its memory.
            precision = np.float32 if residual > 1e-5 * self.top else np.float64
            matrix = (
                mapped.indptr.astype(np.uint32),
                mapped.indices.astype(np.uint32),
                mapped.data.astype(precision),
            )
            block = _chebyshev(*matrix, edges, block.astype(precision), degree).astype(float)
        raise SolverError(f"the graph's lowest eigenvectors did not converge in {_MAX_ROUNDS} rounds")


@kernel(fastmath=True)
def _chebyshev(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    edges: np.ndarray,
    block: np.ndarray,
    degree: int,
) -> np.ndarray:
    """The Chebyshev polynomial of a block-diagonal CSR matrix, times a block of columns, which it overwrites."""
    other = np.zeros_like(block)
    for part in range(len(edges) - 1):
        current, previous = block, other
        for step in range(degree):
            factor = np.float32(2 if step else 1)
            for i in range(np.uint32(edges[part]), np.uint32(edges[part + 1])):
                for column in range(block.shape[1]):
                    previous[i, column] = -previous[i, column]
                for entry in range(starts[i], starts[i + 1]):
                    weight, j = factor * values[entry], columns[entry]
                    for column in range(block.shape[1]):
                        previous[i, column] += weight * current[j, column]
            previous, current = current, previous
    return other if degree % 2 else block
