"""One FSC query on DIGITS beside the dense textbook method. Exits 1 unless it is 200 times faster."""

import sys
from statistics import mean

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph
from sklearn.cluster import KMeans

import rfc
from benchmarks.timing import seconds, with_random_liars
from rfc.clustering import make


def dense_query(laplacian: np.ndarray, groups: np.ndarray, k: int) -> np.ndarray:
    """The graph is given, and only the k eigenvectors needed are computed."""
    fair = linalg.null_space((groups - groups.mean())[None, :])
    _, vectors = linalg.eigh(fair.T @ laplacian @ fair, subset_by_index=(0, k - 1))
    return KMeans(k, n_init=10, random_state=0).fit_predict(fair @ vectors)


def main() -> int:
    data = rfc.datasets.load("digits")
    prepared = make("fsc", n_clusters=10, random_state=0).prepare(data.X)
    laplacian = csgraph.laplacian(prepared.solve(data.groups).attributes["affinity_matrix_"].toarray())
    rng = np.random.default_rng(0)
    dense, ours = [], []
    for _ in range(3):
        dense.append(seconds(dense_query, laplacian, with_random_liars(data.groups, rng), 10))
        ours += [seconds(prepared.cluster, with_random_liars(data.groups, rng)) for _ in range(20)]
    ratio = mean(dense) / mean(ours)
    print(f"dense {mean(dense):.1f} s, fsc {1000 * mean(ours):.0f} ms: {ratio:.0f} times faster (target 200)")
    return int(ratio < 200)


if __name__ == "__main__":
    sys.exit(main())
