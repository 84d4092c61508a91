"""What a rule's counts are steered to: the guarantee's rules, and the same with room for chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rfc.clustering.blind.future import Outlook
from rfc.clustering.blind.problem import JudgedRule

# The most loss that a standard error of room is worth, where the bound can reach the floor and where it cannot.
_PRICE_IN_REACH, _PRICE_OTHERWISE = 0.5, 0.015
_MOST_ROOM = 0.85  # of the slack that equal clusters with equal shares have


@dataclass(frozen=True, eq=False)
class Aims:
    """Each cluster's ``rules @ counts`` should be `floors` plus `room` times the root of its size, or more.

    The first half of the rules must be kept. For a unit less of shortfall in the others, it pays at most `caps`.
    `in_reach` says whether there are rows enough for the bound on people yet to come to reach the floor.
    """

    rules: np.ndarray
    floors: np.ndarray
    room: np.ndarray
    caps: np.ndarray
    in_reach: bool

    @classmethod
    def of(cls, outlook: Outlook) -> Self:
        promise = outlook.promise
        rules, floors, counts = promise.constraints, promise.floors, promise.kinds.counts
        size, even = counts.sum() / promise.k, rules @ counts / promise.k
        root = np.sqrt(size * (1 - 1 / promise.k))
        # A rule counts a group against a share s. So its coefficients are 1 - s and -s, and its variance s (1 - s).
        deviation = np.sqrt((-rules.max(axis=1) * rules.min(axis=1)).clip(0))
        scale = counts.sum() / outlook.rows
        room = np.sqrt(scale) * outlook.errors * deviation
        if outlook.in_reach:
            roomy_floors, price = scale * np.minimum(floors, outlook.liars), _PRICE_IN_REACH
        else:
            room = np.minimum(room, _MOST_ROOM * even.clip(0) / root)
            roomy_floors, price = np.zeros(len(rules)), _PRICE_OTHERWISE
        firm_floors = floors + ((even - floors) / 2).clip(0, 1)  # with a row to spare, where there is one
        unit = np.tile(deviation.clip(0.05), 2)  # so that the shortfalls of large and small groups are comparable
        return cls(
            np.vstack([rules, rules]) / unit[:, None],
            np.r_[firm_floors, roomy_floors] / unit,
            np.r_[np.zeros(len(rules)), room] / unit,
            np.repeat([np.inf, price * np.sqrt(size)], len(rules)),
            outlook.in_reach,
        )

    def shortfalls(self, table: np.ndarray) -> np.ndarray:
        """Shape (k, n_rules). They are negative where a rule is kept, and per row, or emptying a cluster would pay."""
        return (self.floors + _root(table)[0] * self.room - table @ self.rules.T) / _sizes(table)

    def gradient(self, table: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Of the shortfalls, summed at these prices."""
        by_size = _root(table)[1][:, 0] * (prices @ self.room) - (prices * self.shortfalls(table)).sum(axis=1)
        return (by_size[:, None] - prices @ self.rules) / _sizes(table)

    def missed_by(self, found: JudgedRule) -> np.ndarray:
        """Its true shortfalls. Room is judged on the rows that are held out, which do not flatter the rule."""
        unseen = found.held_out * found.table.sum() / found.held_out.sum()
        if not self.in_reach:  # then a steadier estimate is worth more
            unseen = (unseen + found.table) / 2
        return np.where(np.isinf(self.caps), self.shortfalls(found.table), self.shortfalls(unseen))

    def penalty(self, found: JudgedRule) -> float:
        """For the room that it lacks."""
        roomy = np.isfinite(self.caps)
        return float((self.missed_by(found)[:, roomy].clip(0) @ self.caps[roomy]).sum())


def _sizes(table: np.ndarray) -> np.ndarray:
    """A little more, which keeps the shortfalls of an empty cluster finite."""
    return table.sum(axis=1, keepdims=True).clip(0) + 0.05 * table.sum() / len(table)


def _root(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The root of each cluster's size, less as it nears the whole, and its derivative."""
    sizes, total = table.sum(axis=1, keepdims=True), table.sum()
    root = np.sqrt((sizes * (1 - sizes / total)).clip(1))
    return root, (1 - 2 * sizes / total) / (2 * root)
