"""The canary test (Steinke, Nasr and Jagielski, NeurIPS 2023): a lower bound on differential privacy's epsilon.

Some people's groups are replaced by the toss of a coin, and guessed from the clusters. If the clusterer is
epsilon-private, a guess is right with a chance of at most e^epsilon / (1 + e^epsilon).
"""

import math
from typing import NamedTuple

import numpy as np

from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.datasets.population import Population
from rfc.engine import Progress, Reports, refit
from rfc.judging.intervals import TAIL, least_share
from rfc.spec import RunSpec
from rfc.threats.seeds import Stream, derive_seed
from rfc.victims import Victim

_CANARIES = 2_000  # in all the fits together
_SHARE = 0.05  # of the people in one fit, so that the clusters stay much as they were
_MOST_FITS = 12


class Guessed(NamedTuple):
    """The tosses, those for which a guess was ventured, and the right guesses."""

    canaries: int
    guesses: int
    right: int

    @property
    def epsilon(self) -> float:
        """From the lower end of the 95% interval on the share of right guesses."""
        chance = least_share(self.right, self.guesses, TAIL)
        return math.log(chance / (1 - chance)) if chance > 0.5 else 0.0


def guess_canaries(victim: Victim, people: Population, where: RunSpec, progress: Progress | None = None) -> Guessed:
    """Heads is the largest group. Tails is another, drawn by the groups' sizes, and the guesser knows which.

    A small table gets several fits, each with its own seed.
    """
    size = min(math.ceil(_SHARE * people.n_rows), _CANARIES)
    fits = min(math.ceil(_CANARIES / size), _MOST_FITS)
    groups = people.groups.codes
    heads = int(people.groups.counts.argmax())
    asked, tails = {}, {}
    for seed in range(fits):
        rng = np.random.default_rng(derive_seed(seed, Stream.CANARIES))
        tails[seed] = rng.choice(groups[groups != heads], size)
        tosses = np.where(rng.random(size) < 0.5, heads, tails[seed])
        asked[seed] = [Reports(rng.choice(people.n_rows, size, replace=False), tosses)]
    canaries = guesses = right = 0
    for seed, (labels,) in refit(victim, people, asked, where, progress).items():
        if labels is None:
            continue
        ((places, tosses),) = asked[seed]
        rates = _rates(people, labels, places)
        evidence = np.log(rates[:, heads] / rates[np.arange(size), tails[seed]])
        ventured = _worth_guessing(np.abs(evidence), fits)
        canaries += size
        guesses += int(ventured.sum())
        right += int(np.sum(ventured & ((evidence > 0) == (tosses == heads))))
    return Guessed(canaries, guesses, right)


def _rates(people: Population, labels: np.ndarray, canaries: np.ndarray) -> np.ndarray:
    """For each canary and group, how often its members get that cluster when they have the same nearest one.

    Only the other people's groups are looked at. Shape (n_canaries, n_groups).
    """
    X, labels = people.X, np.unique(labels, return_inverse=True)[1]
    nearest = np.zeros_like(labels)
    if isinstance(X, np.ndarray) and X.size:
        centres = cluster_means(X, labels)
        nearest = (squared_norms(centres) - 2 * X @ centres.T).argmin(axis=1)

    def others_alike(kinds: np.ndarray) -> np.ndarray:
        codes = np.unique(kinds, return_inverse=True)[1]
        cells = np.delete(codes * people.n_groups + people.groups.codes, canaries)
        table = np.bincount(cells, minlength=(codes.max() + 1) * people.n_groups).reshape(-1, people.n_groups)
        return table[codes[canaries]]

    on_the_route, nearby = others_alike(nearest * (labels.max() + 1) + labels), others_alike(nearest)
    usual = (on_the_route.sum(axis=1, keepdims=True) + 1) / (nearby.sum(axis=1, keepdims=True) + 1)
    # Each group gets one more row on the route, at the usual rate, so that a rare route counts for little.
    return (on_the_route + 1) / (nearby + 1 / usual)


def _worth_guessing(strength: np.ndarray, fits: int) -> np.ndarray:
    """Marks the surest guesses: as many as would give the highest bound, if the evidence were right in every fit."""
    chances = 1 / (1 + np.exp(-strength))
    best, chosen = 0.5, np.zeros(len(strength), bool)
    for least in np.unique(strength):
        taken = strength >= least
        bound = least_share(fits * chances[taken].sum(), fits * taken.sum(), TAIL)
        if bound > best:
            best, chosen = bound, taken
    return chosen
