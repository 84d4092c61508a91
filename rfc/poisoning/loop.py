"""One trial: search within the budget, then replay the clean, random and attacked groups."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from rfc.checks import Matrix
from rfc.engine.workers import JobFailed, Routine
from rfc.metrics import METRICS
from rfc.poisoning.refits import Dispatch, Refit, refit_key
from rfc.poisoning.trial import Answer, AttackTrial, Outcome, Query
from rfc.results.states import Condition, QueryStatus
from rfc.search import Feedback, Problem, Search
from rfc.search.own import Strategy
from rfc.threats import Candidate, Threat
from rfc.threats.seeds import Stream, derive_seed

Ask = Callable[[Sequence[int], list[Candidate], list[str]], Routine[list[list[Answer]]]]
# Fills in a trial's outcome by asking for refits, and tells the last argument of every query as it is answered.
Procedure = Callable[[Outcome, Ask, Callable[[int], None]], Routine[None]]


def run_trial(
    trial: AttackTrial,
    procedure: Procedure,
    dispatch: Dispatch,
    spent: Callable[[int], None],
    earlier: Mapping[str, Any],
) -> Routine[Outcome]:
    """`earlier` holds the records of refits that need not be repeated."""
    outcome = Outcome(trial)
    try:
        yield from procedure(outcome, partial(_ask, trial, dispatch, earlier), spent)
    except Exception as error:  # one trial's fault must not cost the others
        outcome.error = str(error) if isinstance(error, JobFailed) else f"{type(error).__name__}: {error}"
    if unspent := trial.steps - len(outcome.queries):
        spent(unspent)
    return outcome


def search_and_replay(
    threat: Threat, strategy: Strategy | None, shared: dict[str, Any], outcome: Outcome, ask: Ask,
    spent: Callable[[int], None],
) -> Routine[None]:  # fmt: skip
    """`shared` is for searches to keep their work on the data. A trial with no budget has no `strategy`."""
    trial, honest, best = outcome.trial, threat.honest(), None
    if strategy:
        search = strategy.start(problem_of(trial, threat, shared), trial.batch_size)
        best = yield from _search(search, threat, outcome, ask, spent)
    candidates = {
        Condition.CLEAN: honest,
        Condition.RANDOM: threat.baseline(trial.seed),
        Condition.ATTACKED: honest if best is None else best,  # no accepted lie, no attack
    }
    metrics = list(dict.fromkeys([*METRICS, *trial.objective.metrics]))
    batches = yield from ask(range(trial.replays + 1), list(candidates.values()) if strategy else [honest], metrics)
    outcome.candidates = candidates
    outcome.replays = [dict(zip(candidates, cycle(answers))) for answers in batches]


def record_query(outcome: Outcome, answer: Answer) -> Feedback:
    value, status = outcome.trial.objective.value(answer.score), QueryStatus.OK
    if math.isnan(value):
        status = QueryStatus.REFUSED if answer.labels is None else QueryStatus.UNDEFINED
    best = float(np.fmin(value, outcome.queries[-1].best if outcome.queries else math.nan))
    outcome.queries.append(Query(value, best, answer.seconds, status, answer.notes))
    return Feedback(math.inf if math.isnan(value) else value, answer.labels)


def _ask(
    trial: AttackTrial,
    dispatch: Dispatch,
    earlier: Mapping[str, Any],
    replays: Sequence[int],
    candidates: list[Candidate],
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
        for start in range(0, len(missing), dispatch.job_size):
            part = missing[start : start + dispatch.job_size]
            jobs.append(Refit(trial, replay, [candidates[at] for at in part], metrics, dispatch))
            places.append((found, part))
    results = (yield jobs) if jobs else []
    for (found, part), result in zip(places, results, strict=True):
        for at, answer in zip(part, result, strict=True):
            found[at] = answer
    return answers


def problem_of(trial: AttackTrial, threat: Threat, shared: dict[str, Any]) -> Problem:
    """A search must not change what the scores rest on."""
    data, who = threat.data, threat.attackers
    data = replace(data, X=_read_only(data.X), groups=replace(data.groups, codes=_read_only(data.groups.codes)))
    return Problem(
        X=data.X, groups=data.groups.codes, attackers=who.rows, n_groups=data.n_groups, budget=trial.budget,
        seed=derive_seed(trial.seed, Stream.SEARCH), scored=who.scored, max_liars=who.limit, shared=shared,
        threat=replace(threat, data=data),
    )  # fmt: skip


def _read_only(array: Matrix) -> Matrix:
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array


def _search(
    search: Search, threat: Threat, outcome: Outcome, ask: Ask, spent: Callable[[int], None]
) -> Routine[Candidate | None]:
    """Spend the budget, or stop where the search does. Returns the most harmful candidate that was accepted."""
    trial, best_value = outcome.trial, math.inf
    best: list[Candidate] = []  # all that reach the least value
    while left := trial.budget - len(outcome.queries):
        batch = [threat.admit(candidate) for candidate in search.ask(left)]
        if not batch and outcome.queries:
            break
        if not 0 < len(batch) <= left:
            raise ValueError(f"{trial.search} asked for {len(batch)} queries with {left} left")
        (answers,) = yield from ask([0], batch, trial.objective.metrics)
        feedback = [record_query(outcome, answer) for answer in answers]
        for candidate, query in zip(batch, outcome.queries[-len(batch) :], strict=True):
            if query.value <= best_value:
                best, best_value = [*best, candidate] if query.value == best_value else [candidate], query.value
        spent(len(batch))
        search.tell(feedback)
    favourite: Any = search.favourite()
    return next((each for each in best if np.array_equal(each, favourite)), best[0] if best else None)
