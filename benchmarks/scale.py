"""One whole fit on large data with 10 features and k = 10: time in units, and peak memory."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import make_blobs

import rfc
from benchmarks.timing import peak_gb, seconds, unit
from rfc.clustering import make

ROWS = {"sfd": 1_000_000, "kfc": 1_000_000, "fair-kmeans": 1_000_000, "fsc": 100_000}
SHAPES = {"separate": 1.0, "overlapping": 4.0}  # the blobs' deviation


def measure(clusterer: str, shape: str, n_rows: int) -> tuple[float, float, float]:
    """Seconds for a unit and for the fit, and the process's peak in GB."""
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    X, blob = make_blobs(n_rows, 10, centers=10, cluster_std=SHAPES[shape], random_state=0)
    # The blobs run from 15% to 75% of one group, so that fairness has work to do.
    groups = np.random.default_rng(0).random(n_rows) < np.linspace(0.15, 0.75, 10)[blob]
    model = make(clusterer, n_clusters=10, random_state=0)
    model.fit(X[:30_000], sensitive_features=groups[:30_000])  # compiles the kernels
    before, fit, after = unit(X, 10, 0), seconds(model.fit, X, sensitive_features=groups), unit(X, 10, 1)
    return (before + after) / 2, fit, peak_gb()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusterer", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--rows", type=int, help="in place of each clusterer's usual number")
    args = parser.parse_args()
    print("| Clusterer | Rows | Blobs | Unit (s) | Fit (s) | Units | Peak (GB) |\n" + "|---" * 7 + "|")
    for clusterer in args.clusterer:
        n_rows = args.rows or ROWS[clusterer]
        for shape in SHAPES:
            with ProcessPoolExecutor(1) as fresh:  # so that the peak is this case's own
                one, fit, peak = fresh.submit(measure, clusterer, shape, n_rows).result()
            figures = f"{one:.1f} | {fit:.1f} | {fit / one:.2f} | {peak:.2f}"
            print(f"| {clusterer} | {n_rows:,} | {shape} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
