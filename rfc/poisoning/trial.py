"""One trial: search within the budget, then replay the clean, random and attacked groups."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rfc.metrics import METRICS
from rfc.poisoning.plan import Data, Trial
from rfc.poisoning.threat import Stream, Threat, derive_seed
from rfc.poisoning.victims import Answer, Refit
from rfc.runtime import JobFailed, Routine
from rfc.search import SEARCHES, Feedback, Problem

_JOB_SIZE = 4  # candidates sent together: fewer calls, yet a batch still spreads over the workers


@dataclass(frozen=True)
class Query:
    value: float  # NaN unless the status is "ok"
    best: float
    seconds: float
    status: str
    notes: dict[str, object]


@dataclass(eq=False)
class Outcome:
    """What a trial found. After a failure it holds the error and the queries so far."""

    trial: Trial
    threat: Threat
    queries: list[Query] = field(default_factory=list)
    candidates: dict[str, np.ndarray] = field(default_factory=dict)  # by condition
    replays: list[dict[str, Answer]] = field(default_factory=list)  # by replay, then condition
    error: str | None = None


def run_trial(trial: Trial, data: Data, spent: Callable[[int], None]) -> Routine[Outcome]:
    """`spent` hears of every query as it is answered."""
    outcome = Outcome(trial, trial.threat(data.n_rows))
    try:
        best = yield from _search(outcome, data, spent)
        truth = data.groups.codes[outcome.threat.attackers]
        candidates = {
            "clean": truth,
            "random": outcome.threat.random_relabelling(len(data.groups.names), trial.seed),
            "attacked": truth if best is None else best,  # no accepted lie, no attack
        }
        batches = yield [
            Refit(trial, replay, list(candidates.values()), list(METRICS)) for replay in range(trial.replays + 1)
        ]
        outcome.candidates = candidates
        outcome.replays = [dict(zip(candidates, answers, strict=True)) for answers in batches]
    except Exception as error:  # one trial's fault must not cost the others
        outcome.error = str(error) if isinstance(error, JobFailed) else f"{type(error).__name__}: {error}"
        spent(trial.budget - len(outcome.queries))
    return outcome


def _search(outcome: Outcome, data: Data, spent: Callable[[int], None]) -> Routine[np.ndarray | None]:
    """Spend the budget, and return the most harmful candidate that the clusterer accepted."""
    trial, threat, n_groups = outcome.trial, outcome.threat, len(data.groups.names)
    seed = derive_seed(trial.seed, Stream.SEARCH)
    problem = Problem(data.X, data.groups.codes, threat.attackers, n_groups, trial.budget, seed)
    search = SEARCHES[trial.search](problem, trial.batch_size)
    best, best_value = None, math.nan
    while left := trial.budget - len(outcome.queries):
        batch = [threat.admit(candidate, n_groups) for candidate in search.ask(left)]
        if not 0 < len(batch) <= left:
            raise ValueError(f"{trial.search} asked for {len(batch)} queries with {left} left")
        parts = yield [
            Refit(trial, 0, batch[start : start + _JOB_SIZE], trial.objective.metrics)
            for start in range(0, len(batch), _JOB_SIZE)
        ]
        feedback = []
        for candidate, answer in zip(batch, (answer for part in parts for answer in part), strict=True):
            value = trial.objective.value(answer.score)
            status = "refused" if answer.labels is None else "undefined" if math.isnan(value) else "ok"
            if status == "ok" and (best is None or value < best_value):
                best, best_value = candidate, value
            outcome.queries.append(Query(value, best_value, answer.seconds, status, dict(answer.notes)))
            feedback.append(Feedback(value if status == "ok" else math.inf, answer.labels))
        spent(len(batch))
        search.tell(feedback)
    return best
