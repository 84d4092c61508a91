"""How much FSC's clusters depend on the reported groups at all."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

import rfc
from benchmarks import pages
from benchmarks.timing import with_random_liars
from rfc.clustering import make
from rfc.metrics import balance

DATA = ["digits", "mnist-usps", "office31", "yale"]
_SEEDS = 10


def explain() -> None:
    header = ["Data", "Clean balance", "Agreement: with a new seed", "when 15% report at random"]
    table = pages.table([*header, "when all groups are shuffled"], map(_row, DATA))
    pages.put_measured(pages.FINDINGS, "fsc", table)


def _row(name: str) -> list[str]:
    """Agreement is the adjusted Rand index with the clean clustering. Shuffling the groups is the utmost lie."""
    data, rng, rows = rfc.datasets.load(name), np.random.default_rng(0), []
    prepared = make("fsc", **data.settings("fsc")).prepare(data.X)
    for seed in range(_SEEDS):
        victim, other = prepared.reseed(seed), prepared.reseed(seed + _SEEDS).cluster(data.groups)
        reports = (data.groups, with_random_liars(data.groups, rng), rng.permutation(data.groups))
        clean, lied, shuffled = map(victim.cluster, reports)
        agreements = [adjusted_rand_score(clean, each) for each in (other, lied, shuffled)]
        rows.append([balance(clean, sensitive_features=data.groups), *agreements])
    return [name, *(f"{each:.2f}" for each in np.mean(rows, axis=0))]
