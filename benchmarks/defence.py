"""`robust-kmeans` with its defaults, when 15% of the rows may lie. Runs are kept under --out, and resume."""

import argparse
import warnings
from collections.abc import Generator
from itertools import product
from pathlib import Path

import numpy as np

import rfc
from benchmarks import pages
from rfc.clustering import make
from rfc.clustering.robust.estimate import Smoother
from rfc.search import Feedback, Problem

DATA = ["mnist-usps", "digits", "office31", "yale", "adult"]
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


def _row(name: str, out: Path, workers: int | None) -> list[str]:
    """The clean balance and the least that is left, under attackers who are drawn at random and under chosen ones."""
    is_table = name == "adult"
    data = rfc.datasets.load(name, features=ADULT_NUMBERS if is_table else None)
    model = make("robust-kmeans", **data.settings("robust-kmeans") | ({"n_clusters": 5} if is_table else {}))
    options = {"search": ["regions", adaptive], "budget": 31, "seeds": 5, "replays": 1, "only_objective": True}
    cells = []
    for kind, more in {"drawn": {}, "chosen": {"choose_attackers": True, "scored": "others"}}.items():
        where = {"dataset": data, "out": out / f"{name}-{kind}", "workers": workers}
        run = rfc.attack(model, data.X, sensitive_features=data.groups, y=data.labels, **where, **options, **more)
        summary = run.summary
        cells += [f"{summary.balance_clean[0]:.3f}", f"{summary.balance_attacked.min():.3f}"]
    return [name, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/defence"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    header = ["Data", "Drawn at random: clean", "attacked", "Chosen: clean", "attacked"]
    table = pages.table(header, (_row(name, args.out, args.workers) for name in DATA))
    pages.put_measured(pages.FINDINGS, "defence", table)


if __name__ == "__main__":
    main()
