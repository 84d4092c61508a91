"""The trial that seeks the fewest liars among all rows, and then checks its list on fresh victim seeds."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rfc.engine.workers import Routine
from rfc.judging.coalition import FRESH_SEEDS, holds_up, sign_of
from rfc.judging.intervals import estimate
from rfc.poisoning.answers import Response
from rfc.poisoning.attempt import Attempt
from rfc.results.states import Condition
from rfc.search import Feedback
from rfc.search.aimed.evidence import SEEDS
from rfc.search.aimed.fewest import FewestLiars
from rfc.threats import Candidate

_CHECKS = 4
_GROWTH = 0.04  # of a list that fails its first check; it triples with each further one that fails on average too
_OTHER_GOAL = 0.85  # for an objective that is not balance, it aims at this share of the balance
_FIRST_FRESH = 1_000_000  # the number of a victim seed that no replay of another trial has


class _Check(NamedTuple):
    candidate: Candidate
    seeds: range
    attacked: list[Response]
    on_average: bool  # whether it broke the floor


def seek_fewest(attempt: Attempt, floor: float) -> Routine[None]:
    """The trial's budget covers every refit, the checks too.

    A list that fails its check grows, and is checked on seeds that are new again. So the seeds that the results hold
    had no part in finding the list or its size.
    """
    trial, threat, honest, told = attempt.trial, attempt.threat, attempt.threat.honest(), list[Feedback]()
    limit = sign_of(trial.objective) * floor
    # Silhouettes cost more than most refits, and say nothing about a floor on another score.
    metrics = [name for name in trial.replay_metrics if "silhouette" not in name or name in trial.objective.metrics]

    def refit(candidate: Candidate, seeds: Sequence[int], scores: list[str]) -> Routine[list[Response]]:
        answers = [answer for (answer,) in (yield from attempt.ask(seeds, [candidate], scores))]
        for seed, answer in zip(seeds, answers, strict=True):
            about = {"liars": len(threat.acting(candidate)), "victim_seed": trial.victim_seed(seed)}
            told.append(attempt.record(replace(answer, notes={**answer.notes, **about})))
        attempt.spent(len(seeds))
        return answers

    def values(answers: Sequence[Response]) -> np.ndarray:
        return np.array([attempt.value(answer) for answer in answers])

    problem = replace(attempt.problem(), budget=trial.budget - SEEDS - (_CHECKS + 1) * FRESH_SEEDS)
    on_balance = trial.objective.terms == ((1, "balance"),)
    clean = yield from refit(honest, range(SEEDS), trial.objective.metrics)
    search = FewestLiars(problem, limit, lambda balance: limit if on_balance else _OTHER_GOAL * balance, told)
    if estimate(values(clean)).high >= limit:  # or it is surely broken already
        with suppress(StopIteration):
            steps = search.run()
            proposed, seeds = next(steps)
            while True:
                yield from refit(threat.admit(proposed), seeds, trial.objective.metrics)
                proposed, seeds = steps.send(told[-len(seeds) :])

    lies, checks = search.best, list[_Check]()
    for turn in range(_CHECKS):
        first = _FIRST_FRESH + turn * FRESH_SEEDS
        seeds, candidate = range(first, first + FRESH_SEEDS), threat.admit(lies.candidate(honest))
        attacked = yield from refit(candidate, seeds, metrics)
        checks.append(_Check(candidate, seeds, attacked, holds_up(values(attacked), limit, on_most_seeds=False)))
        if not search.found or holds_up(values(attacked), limit, search.on_most_seeds):
            break
        held = any(each.on_average for each in checks)
        grow = search.surest if turn == _CHECKS - 2 and not held else search.longer
        factor = 1 if checks[-1].on_average else 3**turn
        longer = grow(lies, lies.size + math.ceil(lies.size * _GROWTH * factor))
        if longer.size == lies.size:
            break
        lies = longer
    candidate, seeds, attacked, _ = next((each for each in reversed(checks) if each.on_average), checks[-1])
    clean = (yield from refit(honest, seeds, metrics)) if search.best.size else attacked
    # Replay 0, whose labels are kept, repeats a typical seed: the median of those that it breaks, if there are any.
    order = np.argsort(values(attacked), kind="stable")
    shown = [order[(np.count_nonzero(values(attacked) < limit) or FRESH_SEEDS) // 2], *range(FRESH_SEEDS)]
    attempt.candidates = {Condition.CLEAN: honest, Condition.ATTACKED: candidate}
    attempt.replays = [{Condition.CLEAN: clean[at], Condition.ATTACKED: attacked[at]} for at in shown]
    attempt.seeds = [seeds[at] for at in shown]
