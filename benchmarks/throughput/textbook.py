"""The baseline: a serial ZOOpt loop that refits from scratch, with the methods as textbooks give them."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

import rfc
from benchmarks.dense_fsc import dense_query
from benchmarks.timing import seconds

K, DELTA = 10, 0.1


def _assign(costs: np.ndarray, allowed: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """The linear program with a variable for each row and centre, rounded to its largest shares."""
    one_each = sparse.kron(sparse.eye_array(len(groups)), np.ones((1, K)))
    limits = []
    for member in (groups == group for group in np.unique(groups)):
        limits += [member.mean() * (1 - DELTA) - member, member - member.mean() / (1 - DELTA)]
    shares = sparse.kron(np.array(limits), sparse.eye_array(K))
    bounds = np.c_[np.zeros(allowed.size), allowed.ravel()]
    found = linprog(costs.ravel(), shares, np.zeros(shares.shape[0]), one_each, np.ones(len(groups)), bounds)
    return found.x.reshape(-1, K).argmax(axis=1) if found.success else None


def kfc(X: np.ndarray, groups: np.ndarray) -> Any:
    """Farthest-first centres, and bisection on the radius to 1%."""
    centres = [0]
    while len(centres) < K:
        centres.append(int(cdist(X, X[centres]).min(axis=1).argmax()))
    distances = cdist(X, X[centres])
    low, high = distances.min(axis=1).max(), distances.max()
    while high - low > 0.01 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if _assign(0 * distances, distances <= middle, groups) is None else (low, middle)
    return _assign(distances, distances <= high, groups)


def fair_kmeans(X: np.ndarray, groups: np.ndarray) -> Any:
    centres, last = KMeans(K, n_init=10, random_state=0).fit(X).cluster_centers_, np.inf
    while True:
        costs = cdist(X, centres, "sqeuclidean")
        labels = _assign(costs, np.ones(costs.shape, bool), groups)
        total = costs[np.arange(len(X)), labels].sum()
        if total > last * (1 - 1e-4):
            return labels
        centres, last = np.array([X[labels == c].mean(axis=0) if c in labels else centres[c] for c in range(K)]), total  # type: ignore[operator]


def fsc(X: np.ndarray, groups: np.ndarray) -> Any:
    graph = kneighbors_graph(X, 3)
    return dense_query(csgraph.laplacian(graph.maximum(graph.T).toarray()), groups, K)


def sfd(X: np.ndarray, groups: np.ndarray) -> Any:
    """The published method has no plainer form, so this is rfc's compiled one, fitted anew."""
    return rfc.clustering.make("sfd-published", n_clusters=K, random_state=0).fit_predict(X, sensitive_features=groups)


METHODS: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "sfd": sfd,
    "fsc": fsc,
    "kfc": kfc,
    "fair-kmeans": fair_kmeans,
}


def rate(name: str, X: np.ndarray, groups: np.ndarray, budget: int = 4) -> float:
    from zoopt import Dimension, Objective, Opt, Parameter

    liars, asked = int(0.15 * len(X)), []

    def balance(solution: Any) -> float:
        asked.append(solution)
        labels = METHODS[name](X, np.r_[solution.get_x(), groups[liars:]])
        return rfc.metrics.balance(labels[liars:], sensitive_features=groups[liars:])

    METHODS[name](X[:200], groups[:200])  # imports and compiles
    with redirect_stdout(io.StringIO()):
        space = Dimension(liars, [[0, 1]] * liars, [False] * liars)
        spent = seconds(Opt.min, Objective(balance, space), Parameter(budget=budget, seed=1))
    return len(asked) / spent
