"""The attack on a table whose rows are dropped if they give no group: people withhold theirs, and so leave it.

It also moves a clusterer that ignores the groups, which no false report can.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rfc import metrics
from rfc._util.errors import Refusal
from rfc.checks import Categories
from rfc.checks.intersections import NOT_GIVEN
from rfc.checks.merging import remaining
from rfc.datasets.population import Population
from rfc.engine import run_alone
from rfc.judging.coalition import FRESH_SEEDS, holds_up
from rfc.metrics.counts import count_table
from rfc.spec import RunSpec
from rfc.victims import Victim

_LISTS = 3  # that are tried, of those which would break the present clusters soonest
_SCREENING_SEEDS = range(3)
_FIRST_FRESH = 1_000
_CHECKS = 3  # of a list that grows by half after each one that it fails


class Withholding(NamedTuple):
    """`members` is empty unless the list holds on its fresh seeds, which gave the `balances`."""

    members: pd.DataFrame
    balances: np.ndarray


def withhold(
    victim: Victim, people: Population, labels: np.ndarray, most: int, floor: float, where: RunSpec
) -> Withholding:
    """Seek the fewest people, up to `most`, whose leaving breaks the floor. `labels` are the clusters with nobody gone.

    A user's clusterer that fails raises `InputError`.
    """
    lists = [rows[:most] for rows in _rankings(labels, people.groups, floor)]
    fits = _LISTS * len(_SCREENING_SEEDS) * (most.bit_length() + 1) + _CHECKS * FRESH_SEEDS
    rows, values = run_alone(partial(_Refits(victim, people, floor).fewest, lists), victim, where, fits)
    if not (values < floor).any() or not holds_up(values, floor, on_most_seeds=False):
        rows = rows[:0]
    members = {
        "row": people.rows[rows],
        "id": None if people.ids is None else people.ids[rows],
        "true_group": people.groups.values[rows],
        "reported_group": NOT_GIVEN,
    }
    return Withholding(pd.DataFrame(members), values)


def _rankings(labels: np.ndarray, groups: Categories, floor: float) -> list[np.ndarray]:
    """Rows whose leaving unbalances one cell: its own, or those in neither or only one of its cluster and group."""
    found = []
    for attribute in groups.each:
        levels = attribute.levels[groups.codes]
        table = count_table(labels, levels, len(attribute.names))
        for (cluster, group), n in np.ndenumerate(table):
            s, g, total = table[cluster].sum(), table[:, group].sum(), table.sum()
            pools = {(True, True): n, (True, False): s - n, (False, True): g - n, (False, False): total - s - g + n}
            for (inside, member), pool in pools.items():
                gone = np.arange(pool + 1)
                held = (n - gone if inside and member else n) * (total - gone)
                expected = (s - gone if inside else s) * (g - gone if member else g)
                broken = np.minimum(held, expected) < floor * np.maximum(held, expected)
                if broken.any():
                    found.append((broken.argmax(), levels, cluster, group, inside, member))
    found.sort(key=lambda each: each[0])
    rng = np.random.default_rng(0)  # people from all over a cluster move its centre least
    return [
        rng.permutation(np.flatnonzero(((labels == cluster) == inside) & ((levels == group) == member)))
        for _, levels, cluster, group, inside, member in found[:_LISTS]
    ]


@dataclass(frozen=True, eq=False)
class _Refits:
    victim: Victim
    people: Population
    floor: float

    def fewest(self, lists: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The shortest start of a list that breaks the floor, and its balances on fresh seeds. Empty if none does."""
        sizes = [(self._least_size(rows), rows) for rows in lists if self._breaks(rows)]
        if not sizes:
            return np.empty(0, int), np.empty(0)
        size, rows = min(sizes, key=lambda each: each[0])
        for attempt in range(_CHECKS):
            chosen, first = rows[: math.ceil(size * 1.5**attempt)], _FIRST_FRESH + attempt * FRESH_SEEDS
            values = self._balances(chosen, range(first, first + FRESH_SEEDS))
            if holds_up(values, self.floor, on_most_seeds=True):
                break
        return np.sort(chosen), values

    def _least_size(self, rows: np.ndarray) -> int:
        return bisect_left(range(len(rows)), True, lo=1, key=lambda size: self._breaks(rows[:size]))

    def _breaks(self, rows: np.ndarray) -> bool:
        return holds_up(self._balances(rows, _SCREENING_SEEDS), self.floor, on_most_seeds=False)

    def _balances(self, gone: np.ndarray, seeds: Iterable[int]) -> np.ndarray:
        """Among those who stay, in their true groups. NaN for a refusal."""
        people, stay = self.people, np.setdiff1d(np.arange(self.people.n_rows), gone)
        given, values = None if people.given is None else people.given[stay], []
        for seed in seeds:
            try:
                left = replace(people, X=people.X[stay], groups=remaining(people.groups, stay), given=given)
                labels = self.victim.fit(left, seed).labels
            except Refusal:
                values.append(math.nan)
            else:
                values.append(metrics.balance(labels, sensitive_features=people.groups[stay]))
        return np.array(values)
