"""The lowest eigenvectors of a graph's Laplacian within the space orthogonal to a few given vectors.

A constrained eigenvector is a combination of the low unconstrained ones, which are prepared, plus a smooth
correction that depends on the constraints. A query finds that correction in a few applications of the inverse.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, eigsh

from rfc.clustering.fsc.inverse import Inverse

_DENSE_ROWS = 300
_MAX_STEPS = 200
_TOLERANCE = 1e-6  # on residuals, relative to the highest prepared eigenvalue


class Spectrum:
    """Works on rows in its own order, in which neighbours lie close in memory."""

    def __init__(self, graph: sparse.csr_array, k: int) -> None:
        self._k = k
        self._order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
        graph = graph[self._order][:, self._order]
        graph = graph - sparse.diags_array(graph.diagonal())
        self._laplacian = (sparse.diags_array(graph.sum(axis=1)) - graph).tocsr()
        self._laplacian.sort_indices()
        self.n_components, component = csgraph.connected_components(graph, directed=False)
        # Eigenvalue 0 repeats once per component, which iterations would miss, so its vectors are written down.
        n = len(component)
        heights = np.bincount(component)[component] ** -0.5
        self._null = sparse.csr_array((heights, component, np.arange(n + 1)))
        # More eigenvectors make each query converge sooner, but cost the most on the largest graphs.
        wanted = min(2 * k + 4 if n <= 20_000 else k + 2, n)
        self._inverse = Inverse(self._laplacian) if self.n_components < wanted else None
        self._low = None if self._inverse is None else self._lowest(wanted, self._inverse)

    def embed(self, constraints: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, bool]:
        """The k lowest eigenvectors orthogonal to `constraints` (orthonormal columns), and if they are unique."""
        constraints = constraints[self._order]
        directions, strengths, _ = linalg.svd(self._null.T @ constraints, full_matrices=False)
        blocked = directions[:, strengths > 1e-10]
        free = self.n_components - blocked.shape[1]
        if free >= self._k:  # the answer lies within eigenvalue 0, where any k free directions are as good
            mix = rng.standard_normal((self.n_components, self._k))
            vectors = self._null @ linalg.qr(mix - blocked @ (blocked.T @ mix), mode="economic")[0]
        else:
            vectors = self._constrained(constraints)
        embedding = np.empty_like(vectors)
        embedding[self._order] = vectors
        return embedding, free <= self._k

    def _constrained(self, constraints: np.ndarray) -> np.ndarray:
        """Rayleigh-Ritz in a basis that grows by the inverse of the residuals (Davidson's method)."""
        L, k, (n, width) = self._laplacian, self._k, constraints.shape
        inverse, low = self._inverse or Inverse(L), self._low
        # m constraints can raise the k-th eigenvalue to the (k + m)-th unconstrained one, but no higher.
        if low is None or len(low[0]) < k + width:
            low = self._lowest(min(k + width + 2, n), inverse)
        values, basis = low
        tolerance = max(_TOLERANCE * values.max(), 1e-12 * inverse.top)
        projected, fresh = np.diag(values), constraints
        for _ in range(_MAX_STEPS):
            added = _outside(basis, inverse(_outside(basis, fresh)))
            basis = np.vstack([basis, added.T])
            coupling = basis @ (L @ added)
            projected = np.block([[projected, coupling[: len(projected)]], [coupling.T]])
            overlaps, strengths, _ = linalg.svd(basis @ constraints, check_finite=False)
            allowed = overlaps[:, np.count_nonzero(strengths > 1e-10) :]
            ritz_values, ritz = np.linalg.eigh(allowed.T @ projected @ allowed)
            vectors = basis.T @ (allowed @ ritz[:, :k])
            residuals = L @ vectors - vectors * ritz_values[:k]
            residuals -= constraints @ (constraints.T @ residuals)
            squares, directions = np.linalg.eigh(residuals.T @ residuals)
            if squares[-1] <= tolerance**2:
                return vectors
            fresh = residuals @ directions[:, -width:]
        raise RuntimeError(f"the fair eigenvectors did not converge in {_MAX_STEPS} steps")

    def _lowest(self, count: int, inverse: Inverse) -> tuple[np.ndarray, np.ndarray]:
        """At least `count` of the lowest unconstrained eigenvalues, and their vectors as rows."""
        L, n = self._laplacian, self._laplacian.shape[0]
        if n <= max(_DENSE_ROWS, 3 * count):
            values, vectors = np.linalg.eigh(L.toarray())
            return values, np.array(vectors.T, order="C")
        rng = np.random.default_rng(0)
        basis = self._null.T.toarray()
        values, missing = np.zeros(len(basis)), count - len(basis)
        # Lanczos finds one vector per distinct eigenvalue. So look again outside those found, until the best
        # that is left is no lower than the count-th.
        while True:
            found = _dominant_outside(basis, inverse, max(missing, 1), rng)
            found_values = np.einsum("ij,ji->i", found, L @ found.T)
            if missing <= 0 and found_values[0] >= np.sort(values)[count - 1] * (1 - 1e-9):
                return values, basis
            basis, values, missing = np.vstack([basis, found]), np.r_[values, found_values], 0


def _dominant_outside(
    basis: np.ndarray, inverse: Inverse, count: int, rng: np.random.Generator
) -> np.ndarray:
    def project(vector: np.ndarray) -> np.ndarray:
        return vector - (basis @ vector) @ basis

    n = basis.shape[1]
    operator = LinearOperator((n, n), lambda v: project(inverse(project(v)[:, None])[:, 0]), dtype=float)
    return eigsh(operator, count, which="LA", v0=project(rng.standard_normal(n)), tol=1e-9, rng=rng)[1].T


def _outside(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Orthonormal columns for the part of `vectors` that the orthonormal rows of `basis` do not span."""
    for _ in range(2):  # the second pass removes what rounding left in the first
        if not vectors.size:
            break
        size = np.linalg.norm(vectors)
        vectors, strengths, _ = np.linalg.svd(vectors - basis.T @ (basis @ vectors), full_matrices=False)
        vectors = vectors[:, strengths > 1e-12 * size]
    return vectors
