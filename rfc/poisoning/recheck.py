"""Whether users' code still gives what a run folder holds. No hash of it can tell: it may read any value or file."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.engine.workers import Routine
from rfc.poisoning.answers import Response
from rfc.poisoning.refits import Dispatch, Refit
from rfc.poisoning.trial import AttackTrial
from rfc.results.states import Condition
from rfc.threats import Threat

_QUERIES = 3


def same_replay(
    trial: AttackTrial, threat: Threat, dispatch: Dispatch, saved: Callable[[str], pd.DataFrame]
) -> Routine[bool]:
    """Whether a finished trial's clean and attacked groups still give its labels and its values."""
    candidates, lies = {Condition.CLEAN: threat.honest()}, saved("perturbations")
    lies = lies[lies.condition == Condition.ATTACKED]
    if len(lies):
        with suppress(InputError):  # a threat that cannot read its own table is checked without lies
            candidates[Condition.ATTACKED] = threat.supplied(lies, threat.data, None)[0][threat.attackers.rows]
    (answers,) = yield [Refit(trial, 0, list(candidates.values()), trial.objective.metrics, dispatch)]
    labels = saved("labels").set_index("condition").labels
    values = saved("results").query("replay == 0").set_index("condition").value
    return all(
        np.array_equal(answer.labels, labels[condition])
        and _same(trial.objective.value(answer.score), values[condition])
        for condition, answer in zip(candidates, answers, strict=True)
    )


def same_queries(trial: AttackTrial, again: Routine[object], values: Sequence[float]) -> Routine[bool]:
    """Whether a finished trial, begun `again`, gives the values of its first queries."""
    answers = yield from _first_answers(again, min(len(values), _QUERIES))
    now = [trial.objective.value(answer.score) for _, answer in answers]
    return len(now) >= min(len(values), 1) and all(map(_same, now, values))


def same_journal(again: Routine[object], journal: Mapping[str, Response]) -> Routine[bool]:
    """Whether an unfinished trial, begun `again`, gets the answers that it has saved.

    An entry answers only the very same question, so one that is not asked for again does no harm.
    """
    answers = yield from _first_answers(again, 1)
    return all(answer.same_as(journal[key]) for key, answer in answers if key in journal)


def _first_answers(routine: Routine[object], least: int) -> Routine[list[tuple[str, Response]]]:
    """With their keys, from as many batches as it takes."""
    found: list[tuple[str, Response]] = []
    with closing(routine), suppress(StopIteration):
        jobs: Sequence[Any] = next(routine)
        while True:
            results = yield jobs
            for job, answers in zip(jobs, results, strict=True):
                found += zip(job.keys(), answers, strict=True)
            if len(found) >= least:
                break
            jobs = routine.send(results)
    return found


def _same(value: float, stored: float) -> bool:
    return math.isclose(value, stored, abs_tol=1e-12) or (math.isnan(value) and math.isnan(stored))
