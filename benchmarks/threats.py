"""The threats that change the features, against `fair-kmeans` with 5% of attackers. Exits 1 if a target is missed.

For each: the balance that `crowding` takes on fresh seeds, beside the best of as many random tries, and the time of a
query beside that of a plain fit.
"""

import argparse
import sys
import warnings
from statistics import median

import rfc
from benchmarks import pages
from benchmarks.timing import seconds
from rfc.clustering import make

LEAST_DROP, OVER_RANDOM, OVER_FIT = 0.1, 2, 1.2
_OPTIONS = {"fraction": 0.05, "budget": 20, "seeds": 3, "replays": 3, "only_objective": True, "workers": 0}


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    warnings.simplefilter("ignore", rfc.ClusteringWarning)
    rows, missed = [], False
    for data in map(rfc.datasets.load, ("adult", "bank")):
        for threat, text in {"injection": "fake rows", "features": "shifted features"}.items():
            model, searches = make("fair-kmeans", n_clusters=5), ["crowding", "random"]
            run = rfc.attack(model, data.X, sensitive_features=data.groups, threat=threat, search=searches, **_OPTIONS)
            fits = (make("fair-kmeans", n_clusters=5, random_state=seed).fit for seed in range(7))
            fit = median(seconds(each, data.X, sensitive_features=data.groups) for each in fits)
            query, found = run.queries.seconds.median(), run.summary.set_index("search")
            aimed, blind = -found.change["crowding"], -found.change["random"]
            missed |= bool(aimed < LEAST_DROP or aimed < OVER_RANDOM * blind or query > OVER_FIT * fit)
            rows.append([data.name, text, *(f"{each:z.3f}" for each in (found.balance_clean.iloc[0], aimed, blind))])
    header = ["Data", "Threat", "Clean balance", "`crowding` takes", "The best of 20 random tries takes"]
    pages.put_measured(pages.FINDINGS, "threats", pages.table(header, rows))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
