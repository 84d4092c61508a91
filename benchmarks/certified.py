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
from benchmarks import pages
from benchmarks.timing import seconds
from rfc import checks
from rfc.clustering import make
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.datasets import Dataset
from rfc.metrics import balance
from rfc.report.figures import drawing
from rfc.report.figures.price import chart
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


def time_ratio(case: Case, seeds: int) -> float:
    times = [
        [seconds(case.fitted, name, seed) for name in ("certified-kmeans", "fair-kmeans")] for seed in range(seeds)
    ]
    ours, fair = np.sum(times, axis=0)
    return ours / fair


def prices() -> bool:
    data = rfc.datasets.load("adult", features=["age", "fnlwgt", "education-num", "hours-per-week"])
    found = rfc.deploy.price_of_guarantee(data.X, sensitive_features=data.groups, n_clusters=_K)
    rows = [
        [f"`{row.clusterer}`", row.survived, f"{row.balance:.3f}", f"{row.extra_cost:+z.1%}"]
        for row in found.assign(survived=found.liars.astype("string").fillna("no guarantee")).itertuples()
    ]
    table = pages.table(["Clusterer", "Liars survived", "Balance", "Cost over `kmeans`"], rows)
    pages.put_measured(pages.FINDINGS, "prices", table)
    image = drawing.image(chart(found, f"adult, k = {_K}, floor {FLOOR:g}"), "png")
    (pages.FOLDER / "figures" / "price.png").write_bytes(image)
    return True


def tightness() -> bool:
    """The guarantee binds if the clean labels survive under 1.25 times the liars that were asked for."""
    rows, met = [], True
    options = {"scattered": False, "only_objective": True, "seeds": 1, "replays": 1, "max_fraction": 0.05, "workers": 0}
    for case in cases(TABLES + IMAGES):
        model, _ = case.fitted(), case.fitted("fair-kmeans")  # which also loads the kernels
        over, ratio = model.inertia_ / plain_program(case, model.cluster_centers_) - 1, time_ratio(case, 3)
        survived = rfc.metrics.certified_liars(model.labels_, sensitive_features=case.groups, scored="everyone") or 0
        found = rfc.smallest_coalition(model, case.X, sensitive_features=case.groups, **options)
        met &= over <= 0.01 and ratio <= 2
        met &= survived > 1.25 * case.liars or case.liars < (found.liars or 0) <= 2 * case.liars
        costs = [f"{model.extra_cost_:.1%}", f"{over:.2%}"]
        rows.append([case.name, case.liars, found.liars or found.status, *costs, f"{ratio:.1f}"])
    X, blob = make_blobs(1_000_000, 10, centers=10, cluster_std=3, random_state=0)
    large = case_of("1,000,000 rows", X, (np.random.default_rng(0).random(len(X)) < 0.2 + 0.06 * blob) * 1, 10)
    ratio = time_ratio(large, 1)
    rows.append([large.name, f"{large.liars:,}", "not run", "", "", f"{ratio:.1f}"])
    header = ["Data", "Liars survived", "Smallest coalition found", "Cost over `kmeans`", "Cost over the ideal"]
    pages.put_measured(
        pages.FINDINGS, "tightness", pages.table([*header, "Time, as a multiple of `fair-kmeans`"], rows)
    )
    return met and ratio <= 2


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


def new_rows() -> bool:
    """Means over 5 splits, each of which keeps 20,000 rows from the fit."""
    rows, met = [], True
    for data in map(rfc.datasets.load, ("adult", "bank")):
        for clusterer in ("fair-kmeans", "certified-kmeans"):
            fitted, batch, alone, _ = found = np.mean([_held_out(data, clusterer, seed) for seed in range(5)], axis=0)
            met &= batch >= fitted - 0.02 and alone >= fitted - 0.07
            rows.append([data.name, f"`{clusterer}`", *(f"{each:.3f}" for each in found)])
    header = ["Data", "Clusterer", "The fit", "Worst of 10 batches of 2,000", "One by one"]
    pages.put_measured(
        pages.FINDINGS, "placing", pages.table([*header, "By the nearest centre, ignoring groups"], rows)
    )
    return met


def main() -> int:
    parts = {"prices": prices, "tightness": tightness, "new-rows": new_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    met = [parts[part]() for part in args.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
