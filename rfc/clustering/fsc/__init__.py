"""Fair spectral clustering (Kleindessner et al., 2019)."""

from functools import partial
from typing import Any

import numpy as np

from rfc import checks
from rfc.checks import Categories
from rfc.clustering import lloyd
from rfc.clustering.base import Clusterer, Clustering, Query, Seeder
from rfc.clustering.fsc.graph import check_graph, neighbour_graph
from rfc.clustering.fsc.spectrum import Spectrum
from rfc.errors import InputError, Refusal


class FairSpectralClustering(Clusterer):
    """k-means on the lowest Laplacian eigenvectors that are orthogonal to every centred group indicator.

    The graph joins two rows if either is among the other's `n_neighbors` nearest, by the "euclidean" or
    "manhattan" `metric`. With `affinity="precomputed"`, X is the graph: symmetric weights, sparse or dense.
    The embedding is fair; nothing makes the clusters so.

    Fitted attributes: `labels_`, `embedding_` of shape (n_rows, n_clusters), and the sparse `affinity_matrix_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str = "nearest_neighbors",
        n_neighbors: int = 3,
        metric: str = "euclidean",
        n_init: int = 10,
        random_state: Any = None,
        n_threads: int = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_init = n_init
        self.random_state = random_state
        self.n_threads = n_threads

    @property
    def name(self) -> str:
        return "fsc"

    def memory(self, X: Any, n_groups: int) -> int:
        # The eigenvectors' basis grows by one vector per group in each of some tens of steps.
        return super().memory(X, n_groups) + 8 * X.shape[0] * 60 * n_groups

    def _check_params(self) -> None:
        checks.one_of(self.affinity, ("nearest_neighbors", "precomputed"), "affinity")
        checks.one_of(self.metric, ("euclidean", "manhattan"), "metric")
        checks.integer(self.n_neighbors, "n_neighbors", 1)
        checks.integer(self.n_init, "n_init", 1)

    def _check_features(self, X: Any) -> Any:
        if self.affinity == "precomputed":
            return check_graph(X)
        X = checks.features(X)
        if self.n_neighbors >= len(X):
            raise InputError(f"n_neighbors = {self.n_neighbors} needs more rows than the {len(X)} given")
        return X

    def check_groups(self, groups: Categories) -> None:
        super().check_groups(groups)
        n_rows, n_groups = len(groups.codes), len(groups.names)
        if self.n_clusters > (room := n_rows - n_groups + 1):
            raise Refusal(f"{n_rows} rows in {n_groups} groups leave fsc room for at most {room} clusters")

    def _analyse(self, X: Any) -> Seeder:
        graph = X if self.affinity == "precomputed" else neighbour_graph(X, self.n_neighbors, self.metric)
        return partial(self._seed, graph, Spectrum(graph, self.n_clusters))

    def _seed(self, graph: Any, spectrum: Spectrum, seed: int) -> Query:
        return partial(self._cluster, graph, spectrum, seed)

    def _cluster(self, graph: Any, spectrum: Spectrum, seed: int, groups: np.ndarray) -> Clustering:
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
