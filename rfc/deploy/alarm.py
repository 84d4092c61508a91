"""Evidence that the balance is below a floor, which stays valid however often it is looked at.

A cell is fair if P(cluster and group) and P(cluster) P(group) are each at least the floor times the other. A block of
people gives an unbiased estimate of both: the first from each person, and the second from each pair. A gambler who
bets that one falls short cannot expect to gain from a fair model, whatever the mix of people in each batch. So by
Ville's inequality, the stakes of all cells, spread over all starting points, ever grow 20-fold in at most 5% of
histories.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import logsumexp

RISK = 0.05
_BLOCK = 8  # people. A larger block wastes less, but its worst case allows only a timid bet
_BETS = np.array([0.1, 0.25, 0.5, 0.9])  # the shares of a stake that a block's worst case would lose
_PATIENCE = 250  # blocks. Three times as many get half of the starting stakes, and all later ones the other half
_SHUFFLE = 918_273_645  # no usual seed, which could have made the order of a batch too
_CHUNK = 2**20  # numbers that are held at a time


class Alarm:
    """For `k` clusters, and attributes with so many groups each."""

    def __init__(self, k: int, n_groups: Sequence[int], floor: float) -> None:
        self._stakes = [_Stakes(k, count, floor) for count in n_groups]
        self._rng = np.random.default_rng(_SHUFFLE)

    def update(self, clusters: np.ndarray, groups: Sequence[np.ndarray]) -> None:
        """Add a batch. All are codes from 0, and a group of -1 was not given."""
        for stakes, own in zip(self._stakes, groups, strict=True):
            rows = self._rng.permutation(np.flatnonzero(own >= 0))  # a file may be sorted
            stakes.update(np.c_[clusters[rows], own[rows]])

    @property
    def evidence(self) -> float:
        """What a stake of 1 has become. At ``1 / RISK`` or more, the alarm is due."""
        logs = [logsumexp(each.worth) - np.log(each.worth.size) for each in self._stakes]
        return float(np.exp(min(logsumexp(logs) - np.log(len(logs)), 700)))

    @property
    def suspect(self) -> tuple[int, int, int, bool]:
        """The attribute, cluster and group with the most evidence, and whether that is of too few people."""
        attribute = int(np.argmax([each.worth.max() for each in self._stakes]))
        worth = self._stakes[attribute].worth
        side, cluster, group, _ = map(int, np.unravel_index(worth.argmax(), worth.shape))
        return attribute, cluster, group, side == 0


class _Stakes:
    """One for each side (too few, too many), cluster, group and bet. They are held as logarithms."""

    def __init__(self, k: int, n_groups: int, floor: float) -> None:
        self._floor, self._blocks = floor, 0
        self._placed = np.full((2, k, n_groups, len(_BETS)), -np.inf)
        self._waiting = np.empty((0, 2), int)

    @property
    def worth(self) -> np.ndarray:
        return np.logaddexp(self._placed, np.log(_unplaced(self._blocks)))

    def update(self, people: np.ndarray) -> None:
        """Each has a cluster and a group. One who comes alone waits for the next batch."""
        people = np.vstack([self._waiting, people])
        self._waiting = people if len(people) < 2 else people[:0]
        if len(people) < 2:
            return
        n_blocks, step = -(-len(people) // _BLOCK), _CHUNK // self._placed.size + 1
        blocks = np.arange(len(people)) * n_blocks // len(people)
        for first in range(0, n_blocks, step):
            rows = slice(*np.searchsorted(blocks, [first, first + step]))
            tables = np.zeros((min(step, n_blocks - first), *self._placed.shape[1:3]))
            np.add.at(tables, (blocks[rows] - first, *people[rows].T), 1)
            self._bet_on(tables)

    def _bet_on(self, tables: np.ndarray) -> None:
        sizes = tables.sum(axis=(1, 2), keepdims=True)
        gains = _gains(tables, tables.sum(axis=2, keepdims=True), tables.sum(axis=1, keepdims=True), sizes, self._floor)
        gains /= _worst_losses(self._floor)[:, sizes.astype(int)]
        growth = np.log1p(gains.swapaxes(0, 1)[..., None] * _BETS)
        to_the_end = growth[::-1].cumsum(axis=0)[::-1]
        placed = np.log(-np.diff(_unplaced(self._blocks + np.arange(len(tables) + 1))))
        newer = logsumexp(to_the_end + placed.reshape(-1, 1, 1, 1, 1), axis=0)
        self._placed = np.logaddexp(self._placed + to_the_end[0], newer)
        self._blocks += len(tables)


def _unplaced(blocks: int | np.ndarray) -> np.ndarray:
    """The part of a stake that is kept back for a later start."""
    return 1 / np.sqrt(1 + blocks / _PATIENCE)


def _gains(
    both: np.ndarray, cluster: np.ndarray, group: np.ndarray, size: np.ndarray | int, floor: float
) -> np.ndarray:
    """For each side, from a block's people in the cell, in its cluster and in its group."""
    joint, product = both / size, (cluster * group - both) / (size * (size - 1))
    return np.array([floor * product - joint, floor * joint - product])


@cache
def _worst_losses(floor: float) -> np.ndarray:
    """For each side and size of block, over all the counts that it can have."""
    losses = np.ones((2, _BLOCK + 1))
    for size in range(2, _BLOCK + 1):
        counts = np.indices([size + 1] * 3).reshape(3, -1)
        both, cluster_only, group_only = counts[:, counts.sum(axis=0) <= size]
        losses[:, size] = -_gains(both, both + cluster_only, both + group_only, size, floor).min(axis=1)
    return losses
