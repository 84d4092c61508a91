"""Records that are simply wrong: nobody chooses which, or what they say."""

from collections.abc import Sequence

import numpy as np

from rfc import metrics
from rfc.checks import Categories
from rfc.datasets.population import Population
from rfc.engine import Progress, Reports, refit
from rfc.spec import RunSpec
from rfc.threats.seeds import Stream, derive_seed
from rfc.victims import Victim


def balances_with_mistakes(
    victim: Victim, people: Population, counts: Sequence[int], tries: int, where: RunSpec, progress: Progress | None
) -> np.ndarray:
    """The true balance after a refit with so many wrong records, shape (tries, len(counts)). NaN for a refusal.

    Each try has its own seed for the clusterer, and its own wrong records.
    """
    asked = {}
    for seed in range(tries):
        rng = np.random.default_rng(derive_seed(seed, Stream.MISTAKES))
        places, codes = wrong_records(people.groups, max(counts), rng)
        asked[seed] = [Reports(places[:count], codes[:count]) for count in counts]
    balances = np.full((tries, len(counts)), np.nan)
    for seed, found in refit(victim, people, asked, where, progress).items():
        for at, labels in enumerate(found):
            if labels is not None:
                balances[seed, at] = metrics.certified_balance(labels, sensitive_features=people.groups, liars=0)
    return balances


def wrong_records(groups: Categories, count: int, rng: np.random.Generator) -> Reports:
    """Random people, each with the group of a random person who is not in their own."""
    places = rng.choice(len(groups.codes), count, replace=False)
    sizes, own = groups.counts, groups.codes[places]
    ends = sizes.cumsum()  # of each group, among everybody in the order of their groups
    other = rng.integers(ends[-1] - sizes[own])
    other = np.where(other < ends[own] - sizes[own], other, other + sizes[own])
    return Reports(places, np.searchsorted(ends, other, side="right"))
