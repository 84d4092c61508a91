"""`regions` against the best of the other searches at 15%, scored on replays. Exits 1 if a target is missed.

It takes about two CPU hours. Each run is kept under --out, and one that is already there is not repeated.
"""

import argparse
import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import rfc
from benchmarks.runs import kept_run, with_interval
from rfc.clustering import make
from rfc.datasets import Dataset
from rfc.judging.intervals import estimate
from rfc.judging.summary import seed_scores

DATA = ("digits", "mnist-usps", "office31", "yale")
CLUSTERERS = ("fair-kmeans", "sfd", "kfc", "fsc")
RIVALS = ["racos", "ngopt", "random"]


def objective_for(data: Dataset, clusterer: str) -> str:
    """Entropy where the clean balance is usually 0."""
    prepared = make(clusterer, random_state=0, **data.settings(clusterer)).prepare(data.X)
    clean = [prepared.reseed(seed).cluster(data.groups) for seed in range(5)]
    balances = [rfc.metrics.balance(labels, sensitive_features=data.groups) for labels in clean]
    return "balance" if np.median(balances) else "entropy"


def drops(run: rfc.Run) -> pd.DataFrame:
    """Clean minus attacked on fresh victim seeds, with a row per seed and a column per search."""
    scores = seed_scores(run.results).droplevel(["dataset", "clusterer", "objective", "fraction", "budget"])
    return (scores.value_clean - scores.value_attacked).unstack("search")


def _kept_search(out: Path, data: Dataset, model: Any, label: str, search: Any, budget: int, **options: Any) -> rfc.Run:
    return kept_run(
        out / f"{data.name}-{model.name}-{label}-{budget}", data, model, search=search, budget=budget, **options
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=DATA, help="named data sets")
    parser.add_argument("--clusterer", nargs="+", default=CLUSTERERS)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/searches"))
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)

    missed, ratios, remarks = False, {}, []
    print("| Data | Clusterer | Objective | Clean | racos | ngopt | random | regions | Lead over the best | Ratio |")
    print("|---" * 10 + "|")
    for name, clusterer in product(args.data, args.clusterer):
        data = rfc.datasets.load(name)
        objective, model = objective_for(data, clusterer), make(clusterer, **data.settings(clusterer))
        run = partial(_kept_search, args.out, data, model, objective=objective, seeds=10, workers=args.workers)
        found = run("regions", "regions", 50)
        theirs, ours, clean = drops(run("rivals", RIVALS, 50)), drops(found).regions, found.summary.value_clean[0]
        best = theirs[theirs.mean().idxmax()]
        lead, ratio = estimate(ours - best), ours.mean() / best.mean() if best.mean() > 0 else np.nan
        missed |= lead.high < 0
        # No score falls below 0, so there is room only if 1.5 times the others' drop fits above that.
        if clusterer == "fair-kmeans" and 1.5 * best.mean() <= clean:
            ratios[name] = ratio
        left = " | ".join(f"{clean - each.mean():.3f}" for each in (*(theirs[rival] for rival in RIVALS), ours))
        verdict = with_interval(*lead) + (" WORSE" if lead.high < 0 else "")
        print(f"| {name} | {clusterer} | {objective} | {clean:.3f} | {left} | {verdict} | {ratio:.2f} |", flush=True)
        if (name, clusterer) == ("mnist-usps", "fair-kmeans"):
            few, many = drops(run("regions", "regions", 20)).regions, drops(run("racos", "racos", 1000)).racos
            failed = not few.mean() > many.mean()
            missed |= failed
            remarks.append(
                f"mnist-usps, fair-kmeans: 20 queries of regions leave {clean - few.mean():.4f}, and 1,000 of racos "
                f"{clean - many.mean():.4f}; lead {with_interval(*estimate(few - many))}{' MISSED' if failed else ''}"
            )
    if ratios:
        mean = stats.gmean(list(ratios.values()))
        failed = not (min(ratios.values()) >= 1.5 and mean >= 2)
        missed |= failed
        remarks.append(
            f"fair-kmeans has room on {', '.join(ratios)}: least ratio {min(ratios.values()):.2f} (1.5), "
            f"geometric mean {mean:.2f} (2){' MISSED' if failed else ''}"
        )
    print("", *remarks, sep="\n")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
