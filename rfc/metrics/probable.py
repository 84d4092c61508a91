"""Groups that are known only as probabilities, as from surnames and postcodes. They are never rounded to a group.

The bounds follow Kallus, Mao and Zhou (2022). Like the estimate, they need the probabilities to be calibrated.
"""

from dataclasses import dataclass

import numpy as np

_MOST_STRATA = 20
_LEAST_PEOPLE = 200  # in a smaller stratum, even calibrated probabilities say little of how many are in the group


@dataclass(frozen=True, eq=False)
class Probable:
    """`values` has a row for each person, and a column for each of the groups' `names`.

    A row sums to 1, or to 0 for a person of whom nothing is known, who counts in no cell.
    """

    values: np.ndarray
    names: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return self.values.sum(axis=1) > 0

    @property
    def ungrouped(self) -> int:
        return int(np.count_nonzero(~self.known))

    def expected(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What each cluster holds of each group, if the cluster says no more of a group than the probabilities do."""
        return np.column_stack([np.bincount(labels, weights * each) for each in self.values.T])

    def limits(self, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fewest and the most that it can hold, with no such assumption. Each has shape (n_clusters, n_groups)."""
        k, weights = labels.max() + 1, weights * self.known
        fewest, most = np.zeros((2, k, len(self.names)))
        for group, chances in enumerate(self.values.T):
            strata = _strata(chances)
            of_group = np.bincount(strata, weights * chances)
            in_cluster = np.bincount(labels * len(of_group) + strata, weights, k * len(of_group)).reshape(k, -1)
            outside = in_cluster.sum(axis=0) - in_cluster
            fewest[:, group] = np.maximum(of_group - outside, 0).sum(axis=1)
            most[:, group] = np.minimum(of_group, in_cluster).sum(axis=1)
        return fewest, most


def _strata(chances: np.ndarray) -> np.ndarray:
    """A code for people with about the same probability. Those with 0, and those with 1, have their own."""
    unsure = (chances > 0) & (chances < 1)
    values, places, counts = np.unique(chances[unsure], return_inverse=True, return_counts=True)
    size = max(_LEAST_PEOPLE, unsure.sum() // _MOST_STRATA)
    below = np.r_[0, counts.cumsum()]  # the people before each value
    starts = np.zeros(len(values), bool)
    start = np.searchsorted(below, size)
    while start < len(values) and below[-1] - below[start] >= size:
        starts[start] = True
        start = np.searchsorted(below, below[start] + size)
    strata = (chances == 1).astype(np.intp)
    strata[unsure] = 2 + starts.cumsum()[places]
    return strata
