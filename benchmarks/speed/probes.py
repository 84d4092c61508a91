"""One measurement in a process of its own, printed as JSON. It imports whichever `rfc` is in the working folder."""

import json
import sys
import warnings
from statistics import mean

import numpy as np
from sklearn.datasets import make_blobs

import rfc
from benchmarks.timing import peak_gb, seconds, unit, with_random_liars
from rfc.clustering import make


def query(name: str) -> dict[str, float]:
    """The mean over five victim seeds of four queries, with 15% random reports."""
    data = rfc.datasets.load(name)
    model = make("fair-kmeans", random_state=0, **data.settings("fair-kmeans"))
    prepared = model.prepare(data.X)
    prepared.cluster(data.groups)  # compiles the kernels
    units, times, costs = [], [], []
    for seed in range(5):
        units.append(unit(data.X, model.n_clusters, seed))
        victim, rng = prepared.reseed(seed), np.random.default_rng(seed)
        for groups in [with_random_liars(data.groups, rng) for _ in range(4)]:
            times.append(seconds(victim.cluster, groups))
            costs.append(victim.solve(groups).attributes["fractional_cost_"])
    return {"seconds": mean(times), "units": mean(times) / mean(units), "cost": mean(costs)}


def many_groups(name: str, k: str) -> dict[str, float]:
    """3,000 rows in 20 overlapping blobs. Half of the rows are in their blob's group, and the others in any."""
    (X, blob), rng = make_blobs(3000, 10, centers=20, cluster_std=3, random_state=0), np.random.default_rng(0)
    groups = np.where(rng.random(3000) < 0.5, blob, rng.integers(20, size=3000))
    make(name, n_clusters=6, random_state=0).fit(X[:200], sensitive_features=groups[:200])  # compiles the kernels
    model = make(name, n_clusters=int(k), random_state=0)
    return {"seconds": seconds(model.fit, X, sensitive_features=groups), "cost": vars(model)["fractional_cost_"]}


def large(n_rows: str, deviation: str) -> dict[str, float]:
    """Ten blobs in ten features, which run from 15% to 75% of one group. The peak is taken before the unit."""
    X, blob = make_blobs(int(n_rows), 10, centers=10, cluster_std=float(deviation), random_state=0)
    groups = np.random.default_rng(0).random(len(X)) < np.linspace(0.15, 0.75, 10)[blob]
    model = make("fair-kmeans", n_clusters=10, random_state=0)
    model.fit(X[:30_000], sensitive_features=groups[:30_000])  # compiles the kernels
    took, peak = seconds(model.fit, X, sensitive_features=groups), peak_gb()
    return {"seconds": took, "units": took / unit(X, 10, 0), "gb": peak, "cost": vars(model)["fractional_cost_"]}


if __name__ == "__main__":
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
