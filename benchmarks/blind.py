"""blind-kmeans: new rows, cost, leakage, moves, time, its bound's coverage and its monitor. Exits 1 on a miss."""

import argparse
import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import binom
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import rfc
from benchmarks import pages
from rfc._util.threads import limit_threads
from rfc.clustering import make
from rfc.deploy.alarm import RISK, Alarm
from rfc.metrics import balance
from rfc.spec import FLOOR

TABLES: dict[str, tuple[str, list[str] | None]] = {
    "Adult": ("adult", None),
    "Adult, four numeric columns": ("adult", ["age", "fnlwgt", "education-num", "hours-per-week"]),
    "bank": ("bank", None),
    "ACS income": ("acs-income", None),
}
_ROWS, _K, _LIARS = 10_000, 5, 25
_KNOWN = 3_000  # rows whose group the guesser knows
_BATCH = 1_000
_SPLITS = 20


def show(page: Path, name: str, splits: int, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = pages.table(headers, rows)
    if splits == _SPLITS:
        pages.put_measured(page, name, table)


def timed_fit(name: str, X: np.ndarray, groups: np.ndarray, seed: int, **params: Any) -> tuple[Any, float]:
    """The model, and the CPU seconds that it took."""
    start = time.process_time()
    model = make(name, n_clusters=_K, random_state=seed, **params).fit(X, sensitive_features=groups)
    return model, time.process_time() - start


def guessing_gain(model: Any, X: np.ndarray, groups: np.ndarray) -> float:
    """In balanced accuracy, for those who are not in their nearest cluster, from seeing which one they are in."""
    nearest = cdist(X, model.cluster_centers_).argmin(axis=1)
    moved = _KNOWN + np.flatnonzero((nearest != model.labels_)[_KNOWN:])
    if len(np.unique(groups[moved])) < 2:
        return np.nan
    without = np.c_[X, np.eye(_K)[nearest]]
    accuracies = []
    for seen in (without, np.c_[without, np.eye(_K * _K)[nearest * _K + model.labels_]]):
        guesser = LogisticRegression(class_weight="balanced", solver="newton-cholesky").fit(
            seen[:_KNOWN], groups[:_KNOWN]
        )
        accuracies.append(balanced_accuracy_score(groups[moved], guesser.predict(seen[moved])))
    return accuracies[1] - accuracies[0]


def one_split(everyone: np.ndarray, their_groups: np.ndarray, seed: int) -> dict[str, float]:
    rows, rest = np.split(np.random.default_rng(seed).permutation(len(everyone)), [_ROWS])
    X, groups = everyone[rows], their_groups[rows]
    certified, certified_seconds = timed_fit("certified-kmeans", X, groups, seed, liars=_LIARS)
    blind, seconds = timed_fit("blind-kmeans", X, groups, seed, liars=_LIARS)
    segments = timed_fit("kmeans", X, groups, seed)[0].labels_
    try:
        kept = timed_fit("blind-kmeans", X, groups, seed, liars=_LIARS, init=segments)[0]
        moved = np.mean(kept.labels_ != segments)
        kept_balance = balance(kept.predict(everyone[rest]), sensitive_features=their_groups[rest])
    except rfc.Refusal:
        moved = kept_balance = np.nan
    certified_new = certified.predict(everyone[rest], sensitive_features=their_groups[rest])
    return {
        "new": balance(blind.predict(everyone[rest]), sensitive_features=their_groups[rest]),
        "certified_new": balance(certified_new, sensitive_features=their_groups[rest]),
        "bound": blind.future_balance_,
        "needed": np.nan if blind.rows_needed_ is None else blind.rows_needed_,
        "cost": blind.extra_cost_,
        "certified_cost": certified.extra_cost_,
        "gain": guessing_gain(blind, X, groups),
        "certified_gain": guessing_gain(certified, X, groups),
        "moved": moved,
        "kept_new": kept_balance,
        "seconds": seconds,
        "certified_seconds": certified_seconds,
    }


def tables(splits: int) -> bool:
    """Each split fits 10,000 rows, and places all the others one by one. Brackets hold certified-kmeans' figures."""
    records = []
    for name, (source, features) in TABLES.items():
        data = rfc.datasets.load(source, features=features)
        records += [{"data": name, **one_split(data.X, data.groups, seed)} for seed in range(splits)]
    found = pd.DataFrame(records)
    parts = [*found.groupby("data", sort=False), ("All", found)]
    show(
        pages.FINDINGS,
        "blind",
        splits,
        ["Data", "New rows keep 0.8", "Cost over k-means", "Gain in guessing", "Bound", "Rows needed", "CPU seconds"],
        [
            [
                name,
                f"{(part.new >= FLOOR).sum()} ({(part.certified_new >= FLOOR).sum()}) of {len(part)}",
                f"{part.cost.mean():.1%} ({part.certified_cost.mean():.1%})",
                f"{part.gain.mean():+.3f} ({part.certified_gain.mean():+.3f})",
                f"{part.bound.mean():.2f}, above new rows' balance {(part.bound > part.new).sum()} times",
                f"{part.needed.median():,.0f}",
                f"{part.seconds.mean():.2f} ({part.certified_seconds.mean():.2f})",
            ]
            for name, part in parts
        ],
    )
    show(
        pages.FINDINGS,
        "repairs",
        splits,
        ["From k-means segments", "Rules found", "People moved", "New rows keep 0.8"],
        [
            [name, f"{part.moved.count()} of {len(part)}", f"{part.moved.mean():.1%}", (part.kept_new >= FLOOR).sum()]
            for name, part in parts
        ],
    )
    if splits == _SPLITS:
        pages.put_headline(
            "blind",
            "The remedy has a modest price. On four census and bank tables, "
            f"[`blind-kmeans`](benchmarks/findings.md#blind-k-means) provably survives {_LIARS} liars among {_ROWS:,} "
            f"people, and stayed fair for new people in {(found.new >= FLOOR).sum()} of {len(found)} tests. "
            f"Its clusters were {found.cost.mean():.1%} looser than those of plain k-means.",
        )
    fair, slower = (
        (found.new >= FLOOR).mean(),
        max(part.seconds.sum() / part.certified_seconds.sum() for _, part in parts),
    )
    targets = [
        ("Splits whose new rows keep 0.8", "95%", f"{fair:.1%}", fair >= 0.95),
        ("Mean cost over k-means", "7%", f"{found.cost.mean():.1%}", found.cost.mean() <= 0.07),
        ("Gain in guessing moved people's groups", "under 0.02", f"{found.gain.mean():+.3f}", found.gain.mean() < 0.02),
        ("Rules found from segments", len(found), found.moved.count(), found.moved.notna().all()),
        ("People moved from segments", "10%", f"{found.moved.mean():.1%}", found.moved.mean() <= 0.1),
        ("Time over certified-kmeans, on the worst table", 5, f"{slower:.1f}", slower <= 5),
    ]
    pages.table(["", "Target", "Found", "Met"], [[*row, "yes" if met else "no"] for *row, met in targets])
    return all(met for *_, met in targets)


def many_rows(splits: int) -> bool:
    rows = []
    for n in (100_000, 1_000_000):
        X, blob = make_blobs(n, 10, centers=10, cluster_std=3, random_state=0)
        groups = np.random.default_rng(0).random(n) < 0.2 + 0.06 * blob
        rows.append([n, *(timed_fit(name, X, groups, 0)[1] for name in ("blind-kmeans", "certified-kmeans"))])
    lines = [[f"{n:,}", f"{ours:.1f}", f"{theirs:.1f}"] for n, ours, theirs in rows]
    show(pages.SPEEDS, "blind", splits, ["Rows", "blind-kmeans, CPU seconds", "certified-kmeans"], lines)
    return all(ours <= 5 * theirs for _, ours, theirs in rows)


def population(n: int, d: int, shares: Sequence[float], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The widest feature tells of the group. The others are noise, along which a rule could be bent at no cost."""
    groups, X = rng.choice(len(shares), n, p=shares), rng.normal(size=(n, d))
    X[:, 0] = 2 * X[:, 0] + 2 * (groups == 0)
    return X, groups


def coverage(splits: int) -> bool:
    """With no liars, whose allowance would hide an error. The truth is the balance of 300,000 further people."""
    cases = [(500, 10, (0.3, 0.7), 3), (5_000, 3, (0.4, 0.6), 3), (5_000, 60, (0.5, 0.5), 3)]
    cases += [(14_000, 12, (0.5, 0.5), 8)]
    rows, met, rng = [], True, np.random.default_rng(0)
    for n, d, shares, k in [*cases, (12_000, 6, (0.3, 0.3, 0.4), 3)]:
        everyone, their_groups = population(300_000, d, shares, rng)
        pairs = []
        for seed in range(2 * splits):
            X, groups = population(n, d, shares, rng)
            model: Any = make("blind-kmeans", n_clusters=k, liars=0, n_init=2, random_state=seed)
            model.fit(X, sensitive_features=groups)
            pairs.append([model.future_balance_, balance(model.predict(everyone), sensitive_features=their_groups)])
        bounds, truths = np.transpose(pairs)
        met &= (bounds > truths).sum() <= binom.ppf(0.99, len(pairs), 0.05)
        covered, reached = f"{(bounds <= truths).sum()} of {len(pairs)}", (bounds >= FLOOR).sum()
        rows.append([f"{n:,}", d, len(shares), k, covered, reached, f"{bounds.mean():.3f}", f"{truths.mean():.3f}"])
    show(
        pages.FINDINGS,
        "coverage",
        splits,
        ["Rows", "Features", "Groups", "k", "Covered", "Bound reaches 0.8", "Mean bound", "Mean truth"],
        rows,
    )
    return met


def people_until_alarm(levels: Iterable[np.ndarray], share: float, rng: np.random.Generator) -> float:
    """Each batch's `levels` are the group's shares of equal clusters, over its `share` of everyone."""
    alarm = Alarm(_K, [2], FLOOR)
    for batch, level in enumerate(levels, 1):
        clusters = rng.integers(_K, size=_BATCH)
        alarm.update(clusters, [(rng.random(_BATCH) < share * level[clusters]).astype(int)])
        if alarm.evidence >= 1 / RISK:
            return batch * _BATCH
    return np.inf


def monitor(splits: int) -> bool:
    """Five equal clusters, and batches of 1,000. A fair history has four clusters at the floor, for 100 batches."""
    rng, histories, rows, met = np.random.default_rng(0), 5 * splits, [], True
    at_the_floor = np.array([0.8, 0.8, 1.25, 1.25, 0.9])
    before, after = (np.r_[low, np.full(_K - 1, (_K - low) / (_K - 1))] for low in (0.85, 0.7))
    for share in (1 / 3, 0.12):
        alarms = sum(people_until_alarm([at_the_floor] * 100, share, rng) < np.inf for _ in range(histories))
        met &= alarms <= 0.05 * histories
        row = [f"{share:.0%}", f"{alarms} of {histories}"]
        for earlier in (0, 50):
            history = [before] * earlier + [after] * 400
            waits = [people_until_alarm(history, share, rng) - earlier * _BATCH for _ in range(2 * splits)]
            middle, most = np.quantile(waits, [0.5, 0.9], method="higher")
            row.append(f"{middle:,.0f} (nine in ten by {most:,.0f})")
        rows.append(row)
    show(
        pages.FINDINGS,
        "monitor",
        splits,
        ["Group's share", "False alarms", "People to notice 0.7", "The same, after 50,000 at 0.85"],
        rows,
    )
    return met


def main() -> int:
    parts = {"tables": tables, "many-rows": many_rows, "coverage": coverage, "monitor": monitor}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--splits", type=int, default=_SPLITS, help="of each table; the simulations grow with it")
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    for name in ("blind-kmeans", "certified-kmeans"):  # so that no timing includes loading the kernels
        timed_fit(name, *population(2_000, 3, (0.5, 0.5), np.random.default_rng(0)), 0)
    with limit_threads():
        met = [parts[part](args.splits) for part in args.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
