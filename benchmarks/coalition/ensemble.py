"""The ensemble at its default budget, beside each family alone at ten times that."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from unittest import mock

import rfc
from benchmarks import pages
from benchmarks.coalition.targets import SETS, Target, target
from rfc._util.threads import limit_threads
from rfc.engine.workers import Routine
from rfc.judging.coalition import holds_up
from rfc.metrics.counts import balance, count_table
from rfc.poisoning.answers import Response
from rfc.poisoning.attempt import Attempt
from rfc.poisoning.data import AttackData
from rfc.poisoning.fewest import seek_fewest
from rfc.poisoning.plan import plan_attacks
from rfc.results.states import Condition
from rfc.search.aimed.families import FAMILIES
from rfc.spec import CoalitionSpec
from rfc.threats import Candidate
from rfc.victims import as_victims

VICTIMS = [name for names in SETS.values() for name in names]
_TIMES, _WITHIN = 10, 1.1


def compare(names: Sequence[str], seed: int) -> bool:
    """A dash means that no list was found."""
    behind, rows = [], []
    for name in names:
        victim = target(name)
        floor = victim.floor()
        together = victim.liars(floor, seed)
        alone = min(filter(None, (_alone(family, victim, floor, seed) for family in FAMILIES)), default=None)
        if (together or math.inf) > _WITHIN * (alone or math.inf):
            behind.append(name)
        kind = next(kind for kind, members in SETS.items() if name in members)
        rows.append([kind, name, floor, together or "-", alone or "-"])
        print(*rows[-1], flush=True)
    table = pages.table(["Set", "Victim", "Floor", "The search", "Best family alone"], rows)
    if list(names) == VICTIMS and not seed:
        pages.put_measured(pages.FINDINGS, "ensemble", table)
    print(f"Over {_WITHIN} times the best family's liars: {', '.join(behind) or 'none'}\n")
    return not behind


def _alone(family: str, victim: Target, floor: float, seed: int) -> int | None:
    """The same search, with its bisection, pruning and checks, which draws on this family only."""
    with mock.patch.dict(FAMILIES, {family: FAMILIES[family]}, clear=True), limit_threads():
        return _directly(victim, floor, seed, _TIMES * CoalitionSpec().aimed_budget)


def _directly(victim: Target, floor: float, seed: int, budget: int) -> int | None:
    """What `Target.liars` gives. It runs the one trial with no runner, which would cost more than these refits."""
    victims, spec = as_victims(victim.model), CoalitionSpec(seeds=[seed]).largest_attack()
    work = plan_attacks(victims, AttackData.of(victims.values(), victim.X, victim.groups, None, "data", spec), spec)
    trial = replace(work.trials[0], chooses=True, budget=budget)
    threat, truth, fitter = trial.threat(work.data), work.data.people.groups.codes, cache(victim.fitter())

    def refit(replay: int, candidate: Candidate) -> Response:
        try:
            labels = fitter(trial.victim_seed(replay))(threat.apply(candidate).groups.codes)
        except rfc.Refusal:
            return Response(None, 0)
        return Response(labels, 0, {"balance": balance(count_table(labels, truth, truth.max() + 1))})

    def ask(replays: Sequence[int], candidates: list[Candidate], _: list[str]) -> Routine[list[list[Response]]]:
        yield from ()
        return [[refit(replay, each) for each in candidates] for replay in replays]

    attempt = Attempt(trial, threat, ask, spent=lambda _: None, shared={})
    list(seek_fewest(attempt, floor))
    values = [each[Condition.ATTACKED].score("balance") for each in attempt.replays[1:]]
    return len(threat.acting(attempt.candidates[Condition.ATTACKED])) if holds_up(values, floor, False) else None
