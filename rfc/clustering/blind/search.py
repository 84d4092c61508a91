"""Which starts are tried, for how long, and which rule is kept."""

from functools import partial

import numpy as np

from rfc._util import stages
from rfc.clustering.blind.aims import Aims
from rfc.clustering.blind.descent import Descent
from rfc.clustering.blind.nudging import nudged, shortfall
from rfc.clustering.blind.problem import JudgedRule, RuleProblem
from rfc.clustering.blind.rule import Rule
from rfc.clustering.blind.starts import slices, tamed_kmeans

_TRIAL_ROUNDS, _ROUNDS, _MOST_ROUNDS = 2, 9, 24


def best_rule(problem: RuleProblem, start: Rule, rng: np.random.Generator, other_starts: bool) -> JudgedRule:
    """The best rule that keeps the guarantee, or else the one that came nearest."""
    given = problem.judged(start)
    if problem.promise.k == 1:
        return given
    aims = Aims.of(problem.outlook)
    if _suffices(problem, given) and not aims.penalty(given):
        return given
    rank = partial(_rank, problem, aims)
    starts = [start, *tamed_kmeans(problem, rng)] if other_starts else [start]
    descents, seen = [Descent(problem, aims, rule) for rule in starts], [given]
    for descent in descents:
        seen += [descent.advance() for _ in range(_TRIAL_ROUNDS)]
    for descent in sorted(descents, key=lambda descent: descent.prospect):
        best = min(*seen, *_finished(descent), key=rank)
        if _suffices(problem, best):
            return best
        seen = [best]
    if not best.holds:
        best = nudged(problem, best.rule, rng)
    if best.holds and not (other_starts and aims.in_reach):
        return best
    even = slices(problem, start)
    sliced = min(problem.judged(even), *_finished(Descent(problem, aims, even)), key=rank)
    if not (best.holds or sliced.holds):
        sliced = nudged(problem, sliced.rule, rng)
    return min(best, sliced, key=rank)


def _suffices(problem: RuleProblem, found: JudgedRule) -> bool:
    return found.holds and (found.bound >= problem.promise.floor or not problem.outlook.in_reach)


def _rank(problem: RuleProblem, aims: Aims, found: JudgedRule) -> tuple[int, float]:
    if not found.holds:
        return 2, float(shortfall(problem.promise, found.table))
    if aims.in_reach and _suffices(problem, found):
        return 0, found.loss
    return 1, found.loss + aims.penalty(found)


def _finished(descent: Descent) -> list[JudgedRule]:
    """The rules of its remaining rounds. It gets more of those while none suffices."""
    seen, last_round = [], _MOST_ROUNDS
    while descent.rounds < last_round:
        seen.append(descent.advance())
        if _suffices(descent.problem, seen[-1]):
            last_round = _ROUNDS
        stages.report("tuning the scores", min(descent.rounds, _ROUNDS), _ROUNDS)
    return seen
