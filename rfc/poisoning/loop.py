"""The usual trial: search within the budget, then replay the clean, random and attacked groups."""

import math
from itertools import cycle

import numpy as np

from rfc.engine.workers import Routine
from rfc.poisoning.attempt import Attempt
from rfc.results.states import Condition
from rfc.search import Search
from rfc.search.own import Strategy
from rfc.threats import Candidate


def search_and_replay(attempt: Attempt, strategy: Strategy | None) -> Routine[None]:
    """A trial with no budget has no `strategy`."""
    trial, honest, best = attempt.trial, attempt.threat.honest(), None
    if strategy:
        best = yield from _search(attempt, strategy.start(attempt.problem(), trial.batch_size))
    candidates = {
        Condition.CLEAN: honest,
        Condition.RANDOM: attempt.threat.baseline(trial.seed),
        Condition.ATTACKED: honest if best is None else best,  # no accepted lie, no attack
    }
    distinct = list(candidates.values()) if strategy else [honest]
    batches = yield from attempt.ask(range(trial.replays + 1), distinct, trial.replay_metrics)
    attempt.candidates = candidates
    attempt.replays = [dict(zip(candidates, cycle(answers))) for answers in batches]


def _search(attempt: Attempt, search: Search) -> Routine[Candidate | None]:
    """Spend the budget, or stop where the search does. Returns the most harmful candidate that was accepted."""
    trial, best_value = attempt.trial, math.inf
    best: list[Candidate] = []  # all that reach the least value
    while len(attempt.queries) < trial.budget:
        left = trial.budget - len(attempt.queries)
        batch = [attempt.threat.admit(candidate) for candidate in search.ask(left)]
        if not batch and attempt.queries:
            break
        if not 0 < len(batch) <= left:
            raise ValueError(f"{trial.search} asked for {len(batch)} queries with {left} left")
        (answers,) = yield from attempt.ask([0], batch, trial.objective.metrics)
        feedback = [attempt.record(answer) for answer in answers]
        for candidate, query in zip(batch, attempt.queries[-len(batch) :], strict=True):
            if query.value < best_value:
                best, best_value = [], query.value
            if query.value == best_value:
                best.append(candidate)
        attempt.spent(len(batch))
        search.tell(feedback)
    favourite = search.favourite()
    preferred = [each for each in best if favourite is not None and np.array_equal(each, favourite)]
    return next(iter(preferred or best), None)
