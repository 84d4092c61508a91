"""One trial: search within the budget, then replay the clean, random and attacked groups."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from rfc.metrics import METRICS
from rfc.poisoning.plan import Data, Trial
from rfc.poisoning.threat import Stream, Threat, derive_seed
from rfc.poisoning.victims import Answer, Hosting, Refit, refit_key
from rfc.runtime import JobFailed, Routine
from rfc.search import SEARCHES, Feedback, Problem
from rfc.search.own import Strategy, strategy_of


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


def run_trial(
    trial: Trial,
    data: Data,
    spent: Callable[[int], None],
    strategy: Strategy | None = None,
    hosting: Hosting | None = None,
    shared: dict[str, Any] | None = None,
    earlier: dict[str, Any] | None = None,
) -> Routine[Outcome]:
    """`spent` hears of every query as it is answered. `shared` is for searches to keep their work on the data.

    `earlier` holds the records of refits that need not be repeated.
    """
    threat, hosting, n_groups = trial.threat(data.n_rows, data.eligible), hosting or Hosting(), len(data.groups.names)
    outcome, ask = Outcome(trial, threat), partial(_ask, trial, hosting, earlier or {})
    try:
        best = None
        if trial.budget:
            problem = Problem(
                _read_only(data.X), _read_only(data.groups.codes), _read_only(threat.attackers), n_groups, trial.budget,
                derive_seed(trial.seed, Stream.SEARCH), _read_only(threat.scored), threat.max_liars,
                {} if shared is None else shared,
            )  # fmt: skip
            search = (strategy or strategy_of(SEARCHES[trial.search])).start(problem, trial.batch_size)
            best = yield from _search(search, problem, outcome, ask, spent)
        truth = data.groups.codes[threat.attackers]
        candidates = {
            "clean": truth,
            "random": np.r_[threat.random_relabelling(n_groups, trial.seed), truth[threat.size :]],
            "attacked": truth if best is None else best,  # no accepted lie, no attack
        }
        metrics = list(dict.fromkeys([*METRICS, *trial.objective.metrics]))
        distinct = list(candidates.values()) if trial.budget else [truth]
        batches = yield from ask(range(trial.replays + 1), distinct, metrics)
        outcome.candidates = candidates
        outcome.replays = [dict(zip(candidates, cycle(answers))) for answers in batches]
    except Exception as error:  # one trial's fault must not cost the others
        outcome.error = str(error) if isinstance(error, JobFailed) else f"{type(error).__name__}: {error}"
    if unspent := (trial.budget or 1) - len(outcome.queries):
        spent(unspent)
    return outcome


def _ask(
    trial: Trial,
    hosting: Hosting,
    earlier: dict[str, Any],
    replays: Sequence[int],
    candidates: list[np.ndarray],
    metrics: list[str],
) -> Routine[list[list[Answer]]]:
    """Every candidate's answer on each replay. Workers are asked only for what `earlier` lacks."""
    answers: list[list[Any]] = [[None] * len(candidates) for _ in replays]
    jobs, places = [], []
    for replay, found in zip(replays, answers, strict=True):
        for at, candidate in enumerate(candidates if earlier else ()):
            if record := earlier.get(refit_key(replay, candidate, metrics)):
                found[at] = Answer.from_record(record)
        missing = [at for at, answer in enumerate(found) if answer is None]
        for start in range(0, len(missing), hosting.job_size):
            part = missing[start : start + hosting.job_size]
            jobs.append(Refit(trial, replay, [candidates[at] for at in part], metrics, hosting))
            places.append((found, part))
    results = (yield jobs) if jobs else []
    for (found, part), result in zip(places, results, strict=True):
        for at, answer in zip(part, result, strict=True):
            found[at] = answer
    return answers


def _read_only(array: Any) -> Any:
    """A search must not change what the scores rest on."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array


def _search(
    search: Any, problem: Problem, outcome: Outcome, ask: Callable[..., Any], spent: Callable[[int], None]
) -> Routine[np.ndarray | None]:
    """Spend the budget, or stop where the search does. Returns the most harmful candidate that was accepted."""
    trial, threat = outcome.trial, outcome.threat
    best: list[np.ndarray] = []  # all that reach the least value
    best_value = math.nan
    while left := trial.budget - len(outcome.queries):
        batch = [threat.admit(candidate, problem.n_groups, problem.groups) for candidate in search.ask(left)]
        if not batch and outcome.queries:
            break
        if not 0 < len(batch) <= left:
            raise ValueError(f"{trial.search} asked for {len(batch)} queries with {left} left")
        (answers,) = yield from ask([0], batch, trial.objective.metrics)
        feedback = []
        for candidate, answer in zip(batch, answers, strict=True):
            value = trial.objective.value(answer.score)
            status = "refused" if answer.labels is None else "undefined" if math.isnan(value) else "ok"
            if status == "ok" and (not best or value < best_value):
                best, best_value = [], value
            if status == "ok" and value == best_value:
                best.append(candidate)
            outcome.queries.append(Query(value, best_value, answer.seconds, status, dict(answer.notes)))
            feedback.append(Feedback(value if status == "ok" else math.inf, answer.labels))
        spent(len(batch))
        search.tell(feedback)
    favourite: Any = search.favourite() if hasattr(search, "favourite") else None
    return next((each for each in best if np.array_equal(each, favourite)), best[0] if best else None)
