"""The cost of one query with 15% random labels, in units, beside its target. Exits 1 if one is missed."""

import argparse
import sys
import warnings
from statistics import mean

import numpy as np

import rfc
from benchmarks.timing import seconds, unit, with_random_liars
from rfc.clustering import make

DATA = ("digits", "mnist-usps", "office31", "yale")
TARGETS = {
    "sfd": (0.3, 0.1, 0.03, 0.03),
    "sfd-published": (0.3, 0.1, 0.03, 0.03),
    "fsc": (0.3, 0.1, 0.03, 0.03),
    "kfc": (0.5, 0.1, 0.05, 0.05),
    "kfc-published": (0.5, 0.1, 0.05, 0.05),
    "fair-kmeans": (0.6, 0.25, 0.15, 0.15),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--clusterer", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=5, help="victim seeds, with four queries each")
    args = parser.parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)

    missed = False
    print("| Data | Unit (s) | Clusterer | Prepare (s) | Query (ms) | Units | Target |\n" + "|---" * 7 + "|")
    for name in args.data:
        data = rfc.datasets.load(name)
        models = {each: make(each, random_state=0, **data.settings(each)) for each in args.clusterer}
        prepared = {each: model.prepare(data.X) for each, model in models.items()}
        for victim in prepared.values():
            victim.cluster(data.groups)  # compiles the kernels
        units: list[float] = []
        queries: dict[str, list[float]] = {each: [] for each in models}
        for seed in range(args.seeds):  # interleaved, so that a slow spell hits both sides of the ratio
            units.append(unit(data.X, data.settings("kmeans")["n_clusters"], seed))
            for each, times in queries.items():
                victim, rng = prepared[each].reseed(seed), np.random.default_rng(seed)
                times += [seconds(victim.cluster, with_random_liars(data.groups, rng)) for _ in range(4)]
        for each, times in queries.items():
            cost, target = mean(times) / mean(units), TARGETS[each][DATA.index(name)]
            missed |= cost > target
            print(
                f"| {name} | {mean(units):.2f} | {each} | {seconds(models[each].prepare, data.X):.2f} "
                f"| {1000 * mean(times):.0f} | {cost:.3f} | {target}{' MISSED' if cost > target else ''} |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
