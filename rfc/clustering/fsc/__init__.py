"""Fair spectral clustering (Kleindessner et al., 2019)."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from rfc import checks
from rfc._util.errors import InputError, Refusal
from rfc.checks import Categories, Matrix, MatrixLike
from rfc.clustering import lloyd
from rfc.clustering.base import BuiltInClusterer, Clustering, Query, Seeder
from rfc.clustering.fsc.graph import check_graph, neighbour_graph
from rfc.clustering.fsc.spectrum import Spectrum
from rfc.spec.values import Count, among


@dataclass(kw_only=True, repr=False, eq=False)
class FairSpectralClustering(BuiltInClusterer):
    """k-means on the lowest Laplacian eigenvectors that are orthogonal to every centred group indicator.

    The embedding is fair; nothing makes the clusters so.

    Parameters
    ----------
    n_clusters, random_state, n_threads : int
        The number of clusters, the seed, and the threads for BLAS and OpenMP.
    affinity : str, default="nearest_neighbors"
        "nearest_neighbors", or "precomputed" if X is the graph: symmetric weights, sparse or dense.
    n_neighbors, metric : int and str, default=3 and "euclidean"
        Two rows are joined if either is among this many nearest to the other, by the "euclidean" or "manhattan"
        distance.
    n_init : int, default=10
        The k-means runs on the embedding, whose best is kept.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Each row's cluster.
    n_features_in_ : int
    embedding_ : ndarray of shape (n_rows, n_clusters)
        The eigenvectors.
    affinity_matrix_ : sparse array of shape (n_rows, n_rows)
        The graph, sparse.

    Examples
    --------
    >>> model = FairSpectralClustering(2, n_neighbors=1, random_state=0)
    >>> labels = model.fit_predict([[0], [1], [8], [9]], sensitive_features=["f", "m", "f", "m"])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    affinity: Annotated[str, among(("nearest_neighbors", "precomputed"))] = "nearest_neighbors"
    n_neighbors: Count = 3
    metric: Annotated[str, among(("euclidean", "manhattan"))] = "euclidean"
    n_init: Count = 10

    name = "fsc"

    def memory(self, X: Matrix, n_groups: int) -> int:
        # The eigenvectors' basis grows by one vector per group in each of some tens of steps.
        return super().memory(X, n_groups) + 8 * X.shape[0] * 60 * n_groups

    def _check_features(self, X: MatrixLike) -> Matrix:
        if self.affinity == "precomputed":
            return check_graph(X)
        X = checks.features(X)
        if self.n_neighbors >= len(X):
            raise InputError(f"n_neighbors = {self.n_neighbors} needs more rows than the {len(X)} given")
        return X

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        n_rows, n_groups = len(groups.codes), len(groups.names)
        room = n_rows - n_groups + 1
        if self.n_clusters > room:
            raise Refusal(f"{n_rows} rows in {n_groups} groups leave fsc room for at most {room} clusters")

    def _analyse(self, X: Matrix) -> Seeder:
        graph = X if self.affinity == "precomputed" else neighbour_graph(X, self.n_neighbors, self.metric)
        return partial(self._seed, graph, Spectrum(graph, self.n_clusters))

    def _seed(self, graph: Matrix, spectrum: Spectrum, seed: int) -> Query:
        return partial(self._cluster, graph, spectrum, seed)

    def _cluster(self, graph: Matrix, spectrum: Spectrum, seed: int, groups: np.ndarray) -> Clustering:
        rng = np.random.default_rng(seed)
        indicators = (groups[:, None] == np.arange(groups.max())).astype(float)
        constraints, _ = np.linalg.qr(indicators - indicators.mean(axis=0))
        embedding, unique = spectrum.embed(constraints, rng)
        labels, _ = lloyd.best_of_starts(embedding, self.n_clusters, self.n_init, rng)
        arbitrary = (
            f"the graph has {spectrum.n_components} connected components, more than k = {self.n_clusters}, "
            "so the embedding is not unique and the seed picks one; more neighbours would connect the graph"
        )
        found = {"embedding_": embedding, "affinity_matrix_": graph.copy()}
        return Clustering(labels, found, warnings=() if unique else (arbitrary,))
