"""`vfc` beside holisticai 1.0.14's, on the same rows and the same lambda. Exits 1 if a target is missed.

holisticai is no dependency. Give it an environment of its own, and name that one's interpreter:

    python -m venv peer && peer/bin/pip install "holisticai[bias]==1.0.14"
    python -m benchmarks.vfc --python peer/bin/python
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np

import rfc
from rfc.clustering import make

DATA = {"adult": 5, "bank": 5, "digits": 10}  # and their k
SPEED_UP = 10
SLACK = 1e-3  # an objective within this share of the other is as good
_PEER = """
import os, sys
import numpy as np
from holisticai.bias.mitigation import VariationalFairClustering

given, answers = np.load(sys.argv[1]), []
for seed in given["seeds"].tolist():
    model = VariationalFairClustering(
        int(given["k"]), lipchitz_value=float(given["lipschitz"]), lmbda=float(given["weight"]),
        normalize_input=False, seed=seed,
    )
    X, groups, start = given["X"], given["groups"], sum(os.times()[:4])
    model.fit(X, groups == 0, groups == 1)
    answers.append((model.labels_, sum(os.times()[:4]) - start))
np.savez(sys.argv[2], labels=[labels for labels, _ in answers], seconds=[seconds for _, seconds in answers])
"""


class Case(NamedTuple):
    X: np.ndarray
    groups: np.ndarray  # 0 or 1, as holisticai takes two
    k: int
    weight: float
    seeds: range


def objective(case: Case, labels: np.ndarray) -> float:
    """The k-means cost plus lambda times the summed KL divergence. It shares no code with either method."""
    overall, total = np.bincount(case.groups) / len(labels), 0.0
    for cluster in np.unique(labels):
        rows, held = case.X[labels == cluster], np.bincount(case.groups[labels == cluster], minlength=2)
        with np.errstate(divide="ignore"):
            divergence = (overall * np.log(overall * len(rows) / held)).sum()
        total += ((rows - rows.mean(axis=0)) ** 2).sum() + case.weight * divergence
    return total


def typical(case: Case, found: Iterable[np.ndarray]) -> float:
    return median(objective(case, labels) for labels in found)


def ours(case: Case) -> tuple[list[np.ndarray], float, float]:
    """Each seed's labels, and the mean CPU seconds of `prepare` and of a query."""
    labels, preparing, querying = [], [], []
    for seed in case.seeds:
        start = time.process_time()
        prepared = make("vfc", n_clusters=case.k, fairness_weight=case.weight, random_state=seed).prepare(case.X)
        ready = time.process_time()
        preparing.append(ready - start)
        labels.append(prepared.cluster(case.groups))
        querying.append(time.process_time() - ready)
    return labels, mean(preparing), mean(querying)


def theirs(case: Case, python: str, lipschitz: float) -> tuple[np.ndarray, float]:
    """Each seed's labels, and the mean CPU seconds of a fit, which is what a query costs there."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, **case._asdict(), lipschitz=lipschitz)
        done = subprocess.run([python, "-I", "-c", _PEER, given, found], env=os.environ | threads, capture_output=True)
        if done.returncode:
            sys.exit(f"holisticai failed in {python}: {done.stderr.decode().strip().splitlines()[-1]}")
        with np.load(found) as answers:
            return answers["labels"], float(answers["seconds"].mean())


def load(name: str, n_rows: int, seeds: int) -> Case:
    """Rows of length 1, as the paper has them, and the largest group against the rest. Lambda is `vfc`'s default."""
    data = rfc.datasets.load(name)
    rows = np.random.default_rng(0).permutation(len(data.X))[:n_rows]
    X, codes = data.X[rows] - data.X[rows].mean(axis=0), np.unique(data.groups[rows], return_inverse=True)[1]
    X, groups = X / np.linalg.norm(X, axis=1, keepdims=True), (codes != np.bincount(codes).argmax()).astype(int)
    model = make("vfc", n_clusters=DATA[name], random_state=0).fit(X, sensitive_features=groups)  # it also compiles
    return Case(X, groups, DATA[name], vars(model)["fairness_weight_"], range(seeds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", required=True, help="an interpreter that has holisticai")
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--rows", type=int, default=5_000, help="the most that are sampled")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--lambdas", nargs="+", type=float, default=[0.1, 1], help="as multiples of the default")
    parser.add_argument(
        "--lipschitz", nargs="+", type=float, default=[1, 10, 100], help="holisticai's; the best counts"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)

    missed = False
    header = "Data | Rows | Lambda | Objective | holisticai's | Lipschitz | Prepare (s) | Query (s) | holisticai's"
    print(f"| {header} | Faster |")
    print("|---" * 10 + "|")
    for name, multiple in product(args.data, args.lambdas):
        case = load(name, args.rows, args.seeds)
        case = case._replace(weight=multiple * case.weight)
        labels, preparing, query = ours(case)
        # Its default steps overshoot when lambda is large, and it then stops at once, with a poor objective.
        tried = [(*theirs(case, args.python, each), each) for each in args.lipschitz]
        other, fit, lipschitz = min((typical(case, found), *rest) for found, *rest in tried)
        value = typical(case, labels)
        worse, slow = bool(value > (1 + SLACK) * other), fit < SPEED_UP * query
        missed |= worse or slow
        print(
            f"| {name} | {len(case.X):,} | {case.weight:,.0f} | {value:,.1f}{' MISSED' if worse else ''} "
            f"| {other:,.1f} | {lipschitz:g} | {preparing:.2f} | {query:.3f} | {fit:.2f} | {fit / query:.1f}"
            f"{' MISSED' if slow else ''} |",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
