"""Whole fits on one thread, each beside a peer on the same rows and seeds."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import rfc
from rfc._util.threads import limit_threads
from rfc.clustering import Clusterer, make

_SEEDS = 5


def _cpu_seconds(model: BaseEstimator, X: np.ndarray, groups: np.ndarray, seed: int) -> float:
    keywords = {"sensitive_features": groups} if isinstance(model, Clusterer) else {}
    with limit_threads(), warnings.catch_warnings(action="ignore", category=rfc.ClusteringWarning):
        start = time.process_time()
        clone(model).set_params(random_state=seed).fit(X, **keywords)
        return time.process_time() - start


def _row(what: str, ours: Clusterer, name: str, peer: BaseEstimator, X: np.ndarray, groups: np.ndarray) -> list[str]:
    """The first round compiles the kernels, and is left out."""
    rounds = [[_cpu_seconds(each, X, groups, seed) for each in (ours, peer)] for seed in range(_SEEDS + 1)]
    own, theirs = np.mean(rounds[1:], axis=0)
    return [f"`{ours.name}`, {what}", f"{own:.2f} s", name, f"{theirs:.2f} s", f"{own / theirs:.1f}"]


def rows() -> Iterator[list[str]]:
    for shape, deviation in {"lie apart": 1, "overlap": 4}.items():
        X, blob = make_blobs(500_000, 10, centers=10, cluster_std=deviation, random_state=0)
        groups = np.random.default_rng(0).random(len(X)) < np.linspace(0.15, 0.75, 10)[blob]
        what, ours = f"500,000 rows in 10 blobs that {shape}", make("fair-kmeans", n_clusters=10)
        yield _row(what, ours, "scikit-learn's `KMeans`, one start", KMeans(10), X, groups)
    (X, blob), rng = make_blobs(10_000, 10, centers=20, cluster_std=3, random_state=0), np.random.default_rng(0)
    groups = np.where(rng.random(len(X)) < 0.5, blob, rng.integers(20, size=len(X)))
    ours, peer = make("certified-kmeans", n_clusters=20, liars=2), make("fair-kmeans", n_clusters=20)
    yield _row("10,000 rows, 20 groups and 20 clusters", ours, "`fair-kmeans`", peer, X, groups)
