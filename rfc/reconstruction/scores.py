"""A model's scores, which can give away what the decisions made from them do not."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression

from rfc.reconstruction.adversaries import shares_alike

_LEAST_CHANCE = 1e-9  # whose log-odds are finite


class Scores(NamedTuple):
    values: np.ndarray
    threshold: float

    @property
    def decisions(self) -> np.ndarray:
        return (self.values >= self.threshold).astype(int)

    @property
    def say_more(self) -> bool:
        """Whether they tell apart people whom the decisions do not."""
        return len(np.unique(self.values)) > len(np.unique(self.decisions))

    def clues(self, X: np.ndarray, groups: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Features for an adversary who knows the groups of the `known` rows.

        They are the score, its distance from the threshold, the groups of those with the very same score, and what
        is left of the score once the features have explained what they can. A small bonus for a group shows there.
        """
        distinct, kinds = np.unique(self.values, return_inverse=True)
        finite = distinct[np.isfinite(distinct)]
        values = self.values.clip(finite[0], finite[-1])
        scales = [values]
        if values.min() >= 0 and values.max() <= 1:
            scales.append(logit(values.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)))
        unexplained = [each - LinearRegression().fit(X, each).predict(X) for each in scales]
        ranks = [rankdata(each) for each in (self.values, np.abs(self.values - self.threshold), *unexplained)]
        return [*ranks, shares_alike(kinds, groups, known, rng)]
