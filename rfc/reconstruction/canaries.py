"""The canary test (Steinke, Nasr and Jagielski, NeurIPS 2023): a lower bound on differential privacy's epsilon.

Some people's groups are replaced by the toss of a coin, and guessed from the clusters. If the clusterer is
epsilon-private, a guess is right with a chance of at most e^epsilon / (1 + e^epsilon).
"""

import math
from typing import NamedTuple

import numpy as np

from rfc.checks import Matrix
from rfc.clustering.geometry import cluster_means, squared_norms
from rfc.datasets.population import Population
from rfc.engine import Progress, Reports, refit
from rfc.judging.intervals import CONFIDENCE, least_share
from rfc.spec import RunSpec
from rfc.threats.seeds import Stream, derive_seed
from rfc.victims import Victim

_CANARIES = 2_000  # in all the fits together
_SHARE = 0.05  # of the people in one fit, so that the clusters stay much as they were
_MOST_FITS = 12
_RISK = 1 - CONFIDENCE


class Guessed(NamedTuple):
    """The tosses, those for which a guess was ventured, and the right guesses."""

    canaries: int
    guesses: int
    right: int

    @property
    def epsilon(self) -> float:
        """With 95% confidence, the true one is no less."""
        chance = least_share(self.right, self.guesses, _RISK)
        return math.log(chance / (1 - chance)) if chance > 0.5 else 0.0


def guess_canaries(victim: Victim, people: Population, where: RunSpec, progress: Progress | None = None) -> Guessed:
    """The coin falls on one of the two largest groups. A small table gets several fits, each with its own seed."""
    size = min(math.ceil(_SHARE * people.n_rows), _CANARIES)
    fits = min(math.ceil(_CANARIES / size), _MOST_FITS)
    sides = np.argsort(-people.groups.counts, kind="stable")[:2]
    asked = {}
    for seed in range(fits):
        rng = np.random.default_rng(derive_seed(seed, Stream.CANARIES))
        asked[seed] = [Reports(rng.choice(people.n_rows, size, replace=False), rng.choice(sides, size))]
    canaries = guesses = right = 0
    for seed, (labels,) in refit(victim, people, asked, where, progress).items():
        if labels is None:
            continue
        ((places, tosses),) = asked[seed]
        others = people.groups.codes.copy()
        others[places] = -1
        evidence = _evidence(people.X, labels, others == sides[0], others == sides[1])[places]
        ventured = _worth_guessing(np.abs(evidence), fits)
        canaries += size
        guesses += int(ventured.sum())
        right += int(np.sum(ventured & ((evidence > 0) == (tosses == sides[0]))))
    return Guessed(canaries, guesses, right)


def _evidence(X: Matrix, labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row, the log of how much likelier its cluster is for the `first` group than for the `second`.

    That is among the rows with the same nearest cluster. The marked rows are those whose groups are known.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    nearest = np.zeros_like(labels)
    if isinstance(X, np.ndarray) and X.size:
        centres = cluster_means(X, labels)
        nearest = (squared_norms(centres) - 2 * X @ centres.T).argmin(axis=1)
    routes = nearest * (labels.max() + 1) + labels
    usual = (_alike(routes, first | second) + 1) / (_alike(nearest, first | second) + 1)
    # Each group gets one more row on the route, at the usual rate, so that a rare route counts for little.
    rates = [(_alike(routes, known) + 1) / (_alike(nearest, known) + 1 / usual) for known in (first, second)]
    return np.log(rates[0] / rates[1])


def _alike(kinds: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each row, the known rows of its kind."""
    codes = np.unique(kinds, return_inverse=True)[1]
    return np.bincount(codes, known)[codes]


def _worth_guessing(strength: np.ndarray, fits: int) -> np.ndarray:
    """Marks the surest guesses: as many as would give the highest bound, if the evidence were right in every fit."""
    chances = 1 / (1 + np.exp(-strength))
    best, chosen = 0.5, np.zeros(len(strength), bool)
    for least in np.unique(strength):
        taken = strength >= least
        bound = least_share(fits * chances[taken].sum(), fits * taken.sum(), _RISK)
        if bound > best:
            best, chosen = bound, taken
    return chosen
