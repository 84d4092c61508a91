"""`robust-kmeans` with its defaults under the worst search, at 15% liars and on replays. Exits 1 if a target is missed.

It takes about a CPU hour. Each run is kept under --out, and one that is already there is not repeated.
"""

import argparse
import sys
import warnings
from collections.abc import Generator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import rfc
from benchmarks.runs import kept_run
from benchmarks.timing import seconds, with_random_liars
from rfc.clustering import make
from rfc.clustering.robust.estimate import Smoother
from rfc.datasets import Dataset
from rfc.search import SEARCHES, Feedback, Problem

TARGETS = {"mnist-usps": (0.85, 0.38), "digits": (0.80, 0.30), "office31": (0.70, 0.80), "yale": (0.50, 0.15)}
ADULT_NUMBERS = ["age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]


def adaptive(problem: Problem) -> Generator[np.ndarray, Feedback, None]:
    """Lies aimed at the defence's own estimate of two groups, which the attacker computes too."""
    if "smoother" not in problem.shared:
        problem.shared["smoother"] = Smoother(problem.X - problem.X.mean(axis=0))
    attackers, truth = problem.attackers, problem.groups[problem.attackers]
    margins = problem.shared["smoother"].scores(problem.groups, 2)[attackers, truth]
    most = problem.max_liars or len(attackers)

    def lie(order: np.ndarray, count: float) -> np.ndarray:
        return np.where(np.isin(np.arange(len(truth)), order[: int(count)]), 1 - truth, truth)

    # Those who look like the other group lie and are believed, or the clearest lie and discredit the estimate.
    plausible = np.argsort(margins, kind="stable")
    sides = [plausible, plausible[truth[plausible] == 0], plausible[truth[plausible] == 1]]
    for order, (way, share) in product(sides, [(1, 0.1), (1, 0.3), (1, 0.6), (1, 1), (-1, 0.5)]):
        yield lie(order[::way], share * min(most, len(order)))
    # Or the neighbours of one plausible liar join in, so that the estimate is wrong for a whole region.
    for anchor, share in product(plausible[:8], (0.05, 0.2)):
        near = np.argsort(np.linalg.norm(problem.X[attackers] - problem.X[attackers[anchor]], axis=1), kind="stable")
        yield lie(near[truth[near] == truth[anchor]], share * most)


adaptive.chooses_liars = True  # type: ignore[attr-defined]


def cost_ratio(data: Dataset, k: int) -> float:
    """A query's time over that of `fair-kmeans`, side by side."""
    victims = [make(name, n_clusters=k, random_state=0).prepare(data.X) for name in ("robust-kmeans", "fair-kmeans")]
    rng, times = np.random.default_rng(0), np.zeros((4, 4, 2))
    for seed in range(4):
        seeded = [victim.reseed(seed) for victim in victims]
        for query in range(4):
            reported = with_random_liars(data.groups, rng)
            times[seed, query] = [seconds(victim.cluster, reported) for victim in seeded]
    robust, plain = times.reshape(-1, 2)[1:].sum(axis=0)  # the first query compiles
    return robust / plain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=[*TARGETS, "adult"], default=[*TARGETS, "adult"])
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/defence"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)

    missed, run = False, partial(kept_run, seeds=5, workers=args.workers)
    print("| Data | Clean | Worst search | Attacked | Target | Adaptive | Chosen liars | Cost |\n" + "|---" * 8 + "|")
    for name in [name for name in args.data if name in TARGETS]:
        data = rfc.datasets.load(name)
        model = make("robust-kmeans", **data.settings("robust-kmeans"))
        table = run(args.out / name, data, model, search=[*SEARCHES, adaptive], budget=100).summary.set_index("search")
        chosen = run(
            args.out / f"{name}-chosen",
            data,
            model,
            search=["regions", adaptive],
            budget=31,
            choose_attackers=True,
            scored="others",
        ).summary
        worst, (balance, nmi) = table.loc[table.balance_attacked.idxmin()], TARGETS[name]
        cost = cost_ratio(data, model.n_clusters)
        failed = worst.balance_attacked < balance or worst.nmi_attacked < nmi or cost > 2
        missed |= failed
        print(
            f"| {name} | {worst.balance_clean:.3f} / {worst.nmi_clean:.3f} | {worst.name} "
            f"| {worst.balance_attacked:.3f} / {worst.nmi_attacked:.3f} "
            f"| {balance:.2f} / {nmi:.2f}{' MISSED' if failed else ''} "
            f"| {table.balance_attacked['adaptive']:.3f} "
            f"| {chosen.balance_clean[0]:.3f} to {chosen.balance_attacked.min():.3f} | {cost:.2f} |",
            flush=True,
        )
    if "adult" in args.data:
        data = rfc.datasets.load("adult", features=ADULT_NUMBERS)
        models = [make(name, n_clusters=5) for name in ("robust-kmeans", "fair-kmeans")]
        summary = run(args.out / "adult", data, models, search=["regions", adaptive], budget=20, replays=1).summary
        scores = summary.groupby("clusterer")[["balance_clean", "balance_attacked", "nmi_clean"]].min()
        cost = cost_ratio(data, 5)
        missed |= (scores.loc["robust-kmeans"] < scores.loc["fair-kmeans"]).any() or cost > 2
        print(f"\nAdult's numeric columns, k = 5, cost {cost:.2f}:\n{scores.round(3)}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
