"""certified-kmeans: its cost, time and tightness, and how new rows come out. Exits 1 if a target is missed."""

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import rfc
from benchmarks.timing import seconds
from rfc import checks
from rfc.clustering import make
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.datasets import Dataset
from rfc.metrics import balance
from rfc.spec import FLOOR
from rfc.study.data import sample

TABLES, IMAGES = ["adult", "bank", "acs-income"], ["digits", "mnist-usps", "office31", "yale"]
_ROWS, _BATCH, _K = 5_000, 2_000, 5  # of the tables
_BATCH_LIARS = 0.004  # a batch of bank's has too few divorced people for the default


class Case(NamedTuple):
    name: str
    X: np.ndarray
    groups: np.ndarray
    k: int
    liars: int

    def fitted(self, name: str = "certified-kmeans", seed: int = 0) -> Any:
        params = {"liars": self.liars} if name == "certified-kmeans" else {}
        return make(name, n_clusters=self.k, random_state=seed, **params).fit(self.X, sensitive_features=self.groups)


def case_of(name: str, X: np.ndarray, groups: np.ndarray, k: int) -> Case:
    """The default of 0.5% liars, or two thirds of the limit if that is less."""
    most = Guarantee(checks.groups(groups), k, 0, FLOOR).most_liars or 0
    return Case(name, X, groups, k, min(len(X) // 200, 2 * most // 3))


def cases(names: Sequence[str]) -> Iterator[Case]:
    for name in names:
        data = rfc.datasets.load(name)
        data, k = (sample(data, _ROWS), _K) if name in TABLES else (data, data.n_clusters or _K)
        yield case_of(name, data.X, data.groups, k)


def plain_program(case: Case, centres: np.ndarray) -> float:
    """The least cost under the four rules of each cell, with a variable for each row and cluster."""
    n, m, costs, rows, bounds = len(case.X), case.liars, cdist(case.X, centres, "sqeuclidean"), [], []
    for name in np.unique(case.groups):
        own = (case.groups == name) * 1.0
        fewer, more = (own.sum() - m) / n, (own.sum() + m) / n
        rows += [FLOOR * fewer - own, own - more / FLOOR, FLOOR * more - own, own - fewer / FLOOR]
        bounds += [-m, -m, 0, 0]
    rules, once = sparse.kron(rows, sparse.eye(case.k)), sparse.kron(sparse.eye(n), np.ones((1, case.k)))
    return linprog(costs.ravel(), rules, np.repeat(bounds, case.k), once, np.ones(n), method="highs-ipm").fun


def time_ratio(case: Case, seeds: int) -> tuple[float, float]:
    times = [
        [seconds(case.fitted, name, seed) for name in ("certified-kmeans", "fair-kmeans")] for seed in range(seeds)
    ]
    ours, fair = np.sum(times, axis=0)
    return ours / seeds, ours / fair


def fits(names: Sequence[str]) -> bool:
    print(
        "| Data | Liars | Over the linear program | Over kmeans | Fit (s) | Times fair-kmeans |",
        "|---" * 6 + "|",
        sep="\n",
    )
    met = True
    for case in cases(names):
        model, _ = case.fitted(), case.fitted("fair-kmeans")  # which also loads the kernels
        over, (took, ratio) = model.inertia_ / plain_program(case, model.cluster_centers_) - 1, time_ratio(case, 3)
        met &= over <= 0.01 and ratio <= 2
        print(
            f"| {case.name} | {case.liars} | {over:.2%} | {model.extra_cost_:.1%} | {took:.2f} | {ratio:.1f} |",
            flush=True,
        )
    X, blob = make_blobs(1_000_000, 10, centers=10, cluster_std=3, random_state=0)
    large = case_of("1,000,000 rows", X, (np.random.default_rng(0).random(len(X)) < 0.2 + 0.06 * blob) * 1, 10)
    took, ratio = time_ratio(large, 1)
    print(f"| {large.name} | {large.liars} | | | {took:.2f} | {ratio:.1f} |\n")
    return met and ratio <= 2


def coalitions(names: Sequence[str]) -> bool:
    """The guarantee binds if the clean labels survive under 1.25 times the liars that were asked for."""
    print("| Data | Guaranteed | The clean labels survive | Smallest coalition found |", "|---" * 4 + "|", sep="\n")
    met, least = True, {"seeds": 1, "budget": 1, "replays": 1, "precision": 0.9, "max_fraction": 0.05, "workers": 0}
    for case in cases(names):
        model = case.fitted()
        survived = rfc.metrics.certified_liars(model.labels_, sensitive_features=case.groups, scored="everyone") or 0
        found = rfc.smallest_coalition(model, case.X, sensitive_features=case.groups, **least)
        met &= survived > 1.25 * case.liars or case.liars < (found.liars or 0) <= 2 * case.liars
        print(f"| {case.name} | {case.liars} | {survived} | {found.liars or found.status} |", flush=True)
    print()
    return met


def _held_out(data: Dataset, clusterer: str, seed: int) -> list[float]:
    """The balance of the fit, of the worst of 10 batches, and of all those rows placed one by one in two ways."""
    held, rows = np.split(np.random.default_rng(seed).permutation(len(data.X)), [10 * _BATCH])
    params = {"liars": _BATCH_LIARS} if clusterer == "certified-kmeans" else {}
    model: Any = make(clusterer, n_clusters=_K, random_state=seed, **params)
    model.fit(data.X[rows], sensitive_features=data.groups[rows])
    X, groups = data.X[held], data.groups[held]
    batches = zip(np.split(X, 10), np.split(groups, 10), strict=True)
    placed = model.predict(X, sensitive_features=groups), model.transform(X).argmin(axis=1)
    return [
        balance(model.labels_, sensitive_features=data.groups[rows]),
        min(balance(model.assign(some, sensitive_features=own), sensitive_features=own) for some, own in batches),
        *(balance(each, sensitive_features=groups) for each in placed),
    ]


def new_rows(names: Sequence[str]) -> bool:
    """Means over 5 splits, each of which keeps 20,000 rows from the fit."""
    print("| Data | Clusterer | The fit | Worst batch | Row by row | Nearest centre |", "|---" * 6 + "|", sep="\n")
    met = True
    for data in (rfc.datasets.load(name) for name in names if name in ("adult", "bank")):
        for clusterer in ("fair-kmeans", "certified-kmeans"):
            fitted, batch, alone, _ = found = np.mean([_held_out(data, clusterer, seed) for seed in range(5)], axis=0)
            met &= batch >= fitted - 0.02 and alone >= fitted - 0.07
            print(f"| {data.name} | {clusterer} | {' | '.join(f'{each:.3f}' for each in found)} |", flush=True)
    return met


def main() -> int:
    parts = {"fits": fits, "coalitions": coalitions, "new-rows": new_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--data", nargs="+", choices=TABLES + IMAGES, default=TABLES + IMAGES)
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    met = [parts[part](args.data) for part in args.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
