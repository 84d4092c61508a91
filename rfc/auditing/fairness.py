"""The clusters that an audit describes, and whom some lies harm in them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks, metrics
from rfc._util.errors import InputError, Refusal
from rfc.auditing.request import AuditRequest
from rfc.checks import Categories
from rfc.datasets.population import Population
from rfc.engine import run_alone
from rfc.judging.coalition import FRESH_SEEDS
from rfc.metrics.cells import describe
from rfc.spec import RunSpec
from rfc.threats.selection import group_codes
from rfc.victims import Victim


class Refits:
    """A few fits outside any run. Seed 0 is the one that `rfc cluster` takes, so its clusters have the same numbers."""

    def __init__(self, request: AuditRequest, where: RunSpec) -> None:
        assert request.victim
        self._people, self._floor, self._where = request.attacked.people, request.spec.floor, where
        self._victim = request.victim.for_attack(self._people, request.spec.time_limit)

    def first(self) -> Categories:
        return run_alone(partial(_first, self._victim, self._people), self._victim, self._where)

    def below_floor(self, members: pd.DataFrame) -> tuple[int, Categories] | None:
        """The first seed on which these people's reports break the floor, and its clusters."""
        groups = self._people.groups
        codes = groups.codes.copy()
        if len(members):
            codes[np.searchsorted(self._people.rows, members.row)] = group_codes(members.reported_group, groups)
        fits = partial(_below_floor, self._victim, self._people, replace(groups, codes=codes), self._floor)
        try:
            return run_alone(fits, self._victim, self._where, FRESH_SEEDS)
        except InputError:  # these fits only illustrate what the trials found, which stands without them
            return None


def _first(victim: Victim, people: Population) -> Categories:
    return checks.categories(victim.fit(people, 0).labels, "labels")


def _below_floor(
    victim: Victim, people: Population, reported: Categories, floor: float
) -> tuple[int, Categories] | None:
    prepared = victim.prepare(people, 0)
    for seed in range(FRESH_SEEDS):
        (found,) = (prepared.reseed(seed) if seed else prepared).cluster_batch([reported])
        if isinstance(found, Refusal):
            continue
        if metrics.certified_balance(found.labels, sensitive_features=people.groups, liars=0) < floor:
            return seed, checks.categories(found.labels, "labels")
    return None


def harm(before: Categories, after: Categories, groups: Categories) -> dict[str, Any]:
    """The worst cell afterwards, under the name of the earlier cluster that it overlaps most, and its share there."""
    worst = describe(after, groups)["worst"]
    earlier = before.names[np.bincount(before.codes[after.values == worst["cluster"]]).argmax()]
    same = worst["attribute"], worst["group"], earlier
    cells = describe(before, groups)["cells"]
    share = next(each["share"] for each in cells if (each["attribute"], each["group"], each["cluster"]) == same)
    return worst | {"cluster": earlier, "clean_share": share}
