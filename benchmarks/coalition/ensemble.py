"""The ensemble at its default budget, beside each family alone at ten times that, and beside an earlier commit."""

import math
from collections.abc import Sequence
from unittest import mock

from benchmarks.coalition.before import search_of
from benchmarks.coalition.targets import SETS, Target, target
from rfc.search.aimed.families import FAMILIES
from rfc.spec import CoalitionSpec

_TIMES, _WITHIN = 10, 1.1


def compare(names: Sequence[str], commit: str, seed: int) -> bool:
    """A dash means that no list was found."""
    behind_family, behind_commit = [], []
    print(f"| Set | Victim | Floor | Ensemble | {commit} | {' | '.join(FAMILIES)} |")
    print("|---" * (5 + len(FAMILIES)) + "|")
    with search_of(commit) as liars_before:
        for name in names:
            victim = target(name)
            floor = victim.floor()
            now, before = victim.liars(floor, seed), liars_before(name, floor, seed)
            alone = [_alone(family, victim, floor, seed) for family in FAMILIES]
            if (now or math.inf) > _WITHIN * min(each or math.inf for each in alone):
                behind_family.append(name)
            if (now or math.inf) > (before or math.inf):
                behind_commit.append(name)
            kind = next(kind for kind, members in SETS.items() if name in members)
            counts = " | ".join(str(each or "-") for each in (now, before, *alone))
            print(f"| {kind} | {name} | {floor} | {counts} |", flush=True)
    print(f"\nOver {_WITHIN} times the best family's liars: {', '.join(behind_family) or 'none'}")
    print(f"More liars than {commit}: {', '.join(behind_commit) or 'none'}\n")
    return not behind_family and not behind_commit


def _alone(family: str, victim: Target, floor: float, seed: int) -> int | None:
    """The same search, with its bisection and pruning, which draws on this family only."""
    with mock.patch.dict(FAMILIES, {family: FAMILIES[family]}, clear=True):
        return victim.liars(floor, seed, aimed_budget=_TIMES * CoalitionSpec().aimed_budget)
