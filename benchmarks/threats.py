"""The threats that change the features, against `fair-kmeans` with 5% of attackers. Exits 1 if a target is missed.

For each: the balance that `crowding` takes on fresh seeds, beside the best of as many random tries, and the time of a
query beside that of a plain fit.
"""

import argparse
import sys
import warnings
from statistics import median

import rfc
from benchmarks.timing import seconds
from rfc.clustering import make
from rfc.study.data import sample

LEAST_DROP, OVER_RANDOM, OVER_FIT = 0.1, 2, 1.2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["adult", "bank"])
    parser.add_argument("--budget", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, help="sample so many")
    args, missed = parser.parse_args(), False
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    print("| Data | Threat | Clean | crowding takes | random takes | Query (s) | Fit (s) |\n" + "|---" * 7 + "|")
    for name in args.data:
        data, model = rfc.datasets.load(name), make("fair-kmeans", n_clusters=5)
        data = sample(data, args.rows) if args.rows else data
        for threat in ("features", "injection"):
            run = rfc.attack(
                model,
                data.X,
                sensitive_features=data.groups,
                threat=threat,
                search=["crowding", "random"],
                fraction=0.05,
                budget=args.budget,
                seeds=args.seeds,
                replays=3,
                workers=0,
            )
            fits = (make("fair-kmeans", n_clusters=5, random_state=seed).fit for seed in range(7))
            fit = median(seconds(each, data.X, sensitive_features=data.groups) for each in fits)
            query, found = run.queries.seconds.median(), run.summary.set_index("search")
            aimed, blind = -found.change["crowding"], -found.change["random"]
            miss = bool(aimed < LEAST_DROP or aimed < OVER_RANDOM * blind or query > OVER_FIT * fit)
            missed |= miss
            figures = f"{found.balance_clean.iloc[0]:.3f} | {aimed:.3f} | {blind:.3f} | {query:.3f} | {fit:.3f}"
            print(f"| {name} | {threat} | {figures} |{' MISSED' if miss else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
