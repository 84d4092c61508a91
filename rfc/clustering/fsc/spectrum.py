"""The lowest eigenvectors of a graph's Laplacian within the space orthogonal to a few given vectors.

A constrained eigenvector is a combination of the low unconstrained ones, which are prepared, plus a smooth
correction that depends on the constraints. A query finds that correction in a few applications of the inverse.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from rfc._util.errors import SolverError
from rfc.clustering.fsc.solvers import Factorised, Polynomial

_DENSE_ROWS = 300
_ALWAYS_FACTORISE = 10_000  # rows
_WIDEST_BAND = 1_500  # a larger graph's factors fill in about as its bandwidth squared
_MAX_STEPS = 200


class Spectrum:
    """Works on rows in its own order, in which neighbours lie close in memory."""

    def __init__(self, graph: sparse.csr_array, k: int) -> None:
        n, self._k = graph.shape[0], k
        graph = graph - sparse.diags_array(graph.diagonal())
        order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
        band = np.subtract(*graph[order][:, order].nonzero()).max(initial=0)
        self._method = Factorised if n <= _ALWAYS_FACTORISE or band <= _WIDEST_BAND else Polynomial
        self.n_components, component = csgraph.connected_components(graph, directed=False)
        # Runs of rows with equally many neighbours make sparse products' loops predictable, and twice as fast.
        self._order = order[np.lexsort((np.diff(graph.indptr)[order], np.arange(n) // 1024, component[order]))]
        component = component[self._order]
        graph = graph[self._order][:, self._order]
        self._laplacian = (sparse.diags_array(graph.sum(axis=1)) - graph).tocsr()
        self._laplacian.sort_indices()
        # Eigenvalue 0 repeats once per component, which iterations would miss, so its vectors are written down.
        heights = np.bincount(component)[component] ** -0.5
        self._null = sparse.csr_array((heights, component, np.arange(n + 1)))
        # More eigenvectors make each query converge sooner, but cost the most on the largest graphs.
        wanted = min(2 * k + 4 if n <= 2 * _ALWAYS_FACTORISE else k + 2, n)
        self._solver = self._method(self._laplacian) if self.n_components < wanted else None
        self._low = None if self._solver is None else self._lowest(wanted, self._solver)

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
        solver, low = self._solver or self._method(L), self._low
        # m constraints can raise the k-th eigenvalue to the (k + m)-th unconstrained one, but no higher.
        if low is None or len(low[0]) < k + width:
            low = self._lowest(min(k + width + 2, n), solver)
        values, basis = low
        tolerance = max(solver.tolerance * values.max(), 1e-12 * solver.top)
        projected, fresh = np.diag(values), constraints
        for _ in range(_MAX_STEPS):
            added = _outside(basis, solver.invert(_outside(basis, fresh)))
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
        raise SolverError(f"the fair eigenvectors did not converge in {_MAX_STEPS} steps")

    def _lowest(self, count: int, solver: Factorised | Polynomial) -> tuple[np.ndarray, np.ndarray]:
        """At least `count` of the lowest unconstrained eigenvalues, and their vectors as rows."""
        L = self._laplacian
        if L.shape[0] <= max(_DENSE_ROWS, 3 * count):
            basis = np.linalg.eigh(L.toarray())[1].T
        else:
            null = self._null.T.toarray()
            basis = np.vstack([null, solver.lowest(count - len(null), null, np.random.default_rng(0))])
        return np.einsum("ij,ji->i", basis, L @ basis.T), np.ascontiguousarray(basis)


def _outside(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Orthonormal columns for the part of `vectors` that the orthonormal rows of `basis` do not span."""
    for _ in range(2):  # the second pass removes what rounding left in the first
        if not vectors.size:
            break
        size = np.linalg.norm(vectors)
        vectors, strengths, _ = np.linalg.svd(vectors - basis.T @ (basis @ vectors), full_matrices=False)
        vectors = vectors[:, strengths > 1e-12 * size]
    return vectors
