"""One whole fit on large data with 10 features and k = 10: time in units, and peak memory. Exits 1 on a miss."""

import argparse
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import make_blobs

import rfc
from benchmarks.timing import peak_gb, seconds, unit
from rfc.clustering import make

CASES = {"sfd": (1_000_000, 10), "kfc": (1_000_000, 2), "fair-kmeans": (1_000_000, 2), "fsc": (100_000, 10)}
SHAPES = {"separate": 1.0, "overlapping": 4.0}  # the blobs' deviation
MEMORY_GB = 4


def measure(clusterer: str, shape: str) -> tuple[float, float, float]:
    """Seconds for a unit and for the fit, and the process's peak in GB."""
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    n_rows = CASES[clusterer][0]
    X, blob = make_blobs(n_rows, 10, centers=10, cluster_std=SHAPES[shape], random_state=0)
    # The blobs run from 15% to 75% of one group, so that fairness has work to do.
    groups = np.random.default_rng(0).random(n_rows) < np.linspace(0.15, 0.75, 10)[blob]
    model = make(clusterer, n_clusters=10, random_state=0)
    model.fit(X[:30_000], sensitive_features=groups[:30_000])  # compiles the kernels
    before, fit, after = unit(X, 10, 0), seconds(model.fit, X, sensitive_features=groups), unit(X, 10, 1)
    return (before + after) / 2, fit, peak_gb()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusterer", nargs="+", choices=CASES, default=list(CASES))
    missed = False
    print("| Clusterer | Rows | Blobs | Unit (s) | Fit (s) | Units | Target | Peak (GB) |\n" + "|---" * 8 + "|")
    for clusterer in parser.parse_args().clusterer:
        for shape in SHAPES:
            with ProcessPoolExecutor(1) as fresh:  # so that the peak is this case's own
                one, fit, peak = fresh.submit(measure, clusterer, shape).result()
            n_rows, target = CASES[clusterer]
            miss = fit > target * one or peak > MEMORY_GB
            missed |= miss
            print(
                f"| {clusterer} | {n_rows:,} | {shape} | {one:.1f} | {fit:.1f} | {fit / one:.2f} "
                f"| {target}{' MISSED' if miss else ''} | {peak:.2f} |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
