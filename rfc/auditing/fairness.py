"""The clusters that an audit describes, and whom some lies harm in them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rfc import checks, metrics
from rfc.auditing.request import AuditRequest
from rfc.checks import Categories
from rfc.clustering import Prepared
from rfc.errors import InputError, Refusal
from rfc.judging.coalition import FRESH_SEEDS
from rfc.metrics.cells import describe
from rfc.threats.selection import group_codes


class Refits:
    """A few fits in this process. Seed 0 is the one that `rfc cluster` takes, so its clusters have the same numbers."""

    def __init__(self, request: AuditRequest) -> None:
        assert request.victim
        self._people, self._floor = request.attacked.people, request.spec.floor
        self._victim = request.victim.for_attack(self._people, request.spec.time_limit)

    @cached_property
    def _prepared(self) -> Prepared:
        return self._victim.prepare(self._people, 0)

    def first(self) -> Categories:
        try:
            return checks.categories(self._prepared.solve(self._people.groups).labels, "labels")
        except InputError:
            raise
        except Exception as error:  # the user's own code
            raise InputError(f"{self._victim.name} fails on the true groups: {type(error).__name__}: {error}") from None

    def below_floor(self, members: pd.DataFrame) -> tuple[int, Categories] | None:
        """The first seed on which these people's reports break the floor, and its clusters."""
        groups = self._people.groups
        codes = groups.codes.copy()
        if len(members):
            codes[np.searchsorted(self._people.rows, members.row)] = group_codes(members.reported_group, groups)
        for seed in range(FRESH_SEEDS):
            (found,) = (self._prepared.reseed(seed) if seed else self._prepared).cluster_batch(
                [replace(groups, codes=codes)]
            )
            if (
                not isinstance(found, Refusal)
                and metrics.balance(found.labels, sensitive_features=groups) < self._floor
            ):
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
