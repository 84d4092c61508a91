"""The share of the people whose own report decides their cluster: with another group, they would be in another."""

import math
from functools import partial

import numpy as np
from sklearn.base import clone

from rfc.clustering.geometry import matched, squared_distances
from rfc.clustering.placing import PlacingKMeans
from rfc.datasets.population import Population
from rfc.engine import TRUTH, Reports, refit, run_alone
from rfc.judging.intervals import Estimate, exact_share
from rfc.spec import RunSpec
from rfc.threats.seeds import Stream, derive_seed
from rfc.victims import Victim

_FLIPS = 1_000  # in all the samples together
_SHARE = 0.02  # of the people in one sample
_MOST_FITS = 16


def decided_by_own_report(victim: Victim, people: Population, where: RunSpec) -> Estimate | None:
    """With a 95% interval, which has no width where it is counted. None if the clusterer refuses to be tested."""
    if victim.is_users or not victim.model.places_rows:
        return _by_flipping(victim, people, where)
    share = 0.0  # if its rule takes no group
    if isinstance(victim.model, PlacingKMeans):
        share = run_alone(partial(_by_placing, victim.model, people), victim, where)
    return Estimate(share, share, share)


def _by_placing(model: PlacingKMeans, people: Population) -> float:
    """Place each person under every group, as `predict` would."""
    rule = clone(model).set_params(random_state=0).prepare(people.X).solve(people.groups).attributes
    offsets = np.hstack([each.members for each in rule["attributes_"]]) @ rule["offsets_"].T
    costs = squared_distances(people.X, rule["cluster_centers_"])
    first, differs = (costs + offsets[0]).argmin(axis=1), np.zeros(people.n_rows, bool)
    for each in offsets[1:]:
        differs |= (costs + each).argmin(axis=1) != first
    return float(differs.mean())


def _by_flipping(victim: Victim, people: Population, where: RunSpec) -> Estimate | None:
    """Give a few people each other group in turn, refit, and allow for how often everybody else moves too."""
    others = people.n_groups - 1
    size = min(math.ceil(_SHARE * people.n_rows), _FLIPS)
    samples = min(math.ceil(_FLIPS / size), math.ceil(_MOST_FITS / others))
    rng = np.random.default_rng(derive_seed(0, Stream.FLIPS))
    chosen = np.split(rng.permutation(people.n_rows)[: samples * size], samples)
    asked = [TRUTH]
    for places in chosen:
        starts = rng.integers(others, size=size)  # so that they do not all join one group at once
        for turn in range(others):
            steps = 1 + (starts + turn) % others
            asked.append(Reports(places, (people.groups.codes[places] + steps) % people.n_groups))
    clean, *refits = refit(victim, people, {0: asked}, where)[0]
    flipped, unflipped = [], []
    for at, places in enumerate(chosen):
        found = [labels for labels in refits[at * others : (at + 1) * others] if labels is not None]
        if clean is not None and len(found) == others:
            moved = np.any([np.not_equal(*matched(labels, clean)) for labels in found], axis=0)
            flipped.append(moved[places])
            unflipped.append(np.delete(moved, places).mean())
    if not flipped:
        return None
    anyway = float(np.mean(unflipped))
    seen = exact_share(int(np.sum(flipped)), np.size(flipped))
    return Estimate(*(max(each - anyway, 0) / (1 - anyway) for each in seen))
