"""How much FSC's clusters depend on the reported groups at all."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import adjusted_rand_score

import rfc
from benchmarks.timing import with_random_liars
from rfc.clustering import make
from rfc.metrics import balance

DATA = ["digits", "mnist-usps", "office31", "yale"]
_SEEDS = 10


def explain(names: Sequence[str]) -> None:
    """Agreement is the adjusted Rand index with the clean clustering. Shuffling the groups is the utmost lie."""
    print("| Data | Clean balance | With shuffled groups | Agreement: another seed | 15% lie | shuffled groups |")
    print("|---" * 6 + "|")
    for name in names:
        data, rng, rows = rfc.datasets.load(name), np.random.default_rng(0), []
        prepared = make("fsc", **data.settings("fsc")).prepare(data.X)
        for seed in range(_SEEDS):
            victim, other = prepared.reseed(seed), prepared.reseed(seed + _SEEDS).cluster(data.groups)
            reports = (data.groups, with_random_liars(data.groups, rng), rng.permutation(data.groups))
            clean, lied, shuffled = map(victim.cluster, reports)
            balances = [balance(each, sensitive_features=data.groups) for each in (clean, shuffled)]
            rows.append([*balances, *(adjusted_rand_score(clean, each) for each in (other, lied, shuffled))])
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in np.mean(rows, axis=0))} |", flush=True)
