"""Whether users' code still gives what a run folder holds. No hash of it can tell: it may read any value or file."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.engine.workers import Routine
from rfc.poisoning.refits import Dispatch, Refit
from rfc.poisoning.trial import Answer, AttackTrial
from rfc.results.states import Condition
from rfc.threats import Threat

_QUERIES = 3


def same_replay(
    trial: AttackTrial, threat: Threat, dispatch: Dispatch, saved: Callable[[str], pd.DataFrame]
) -> Routine[bool]:
    """Whether a finished trial's clean and attacked groups still give its labels and its values."""
    candidates, lies = {Condition.CLEAN: threat.honest()}, saved("perturbations")
    with suppress(InputError):  # a threat that cannot read its own table is checked without lies
        if len(lies := lies[lies.condition == Condition.ATTACKED]):
            candidates[Condition.ATTACKED] = threat.supplied(lies, threat.data, None)[0][threat.attackers.rows]
    (answers,) = yield [Refit(trial, 0, list(candidates.values()), trial.objective.metrics, dispatch)]
    labels, values = saved("labels").set_index("condition").labels, saved("results").query("replay == 0")
    return all(
        np.array_equal(answer.labels, labels[condition])
        and _same(trial.objective.value(answer.score), values.set_index("condition").value[condition])
        for condition, answer in zip(candidates, answers, strict=True)
    )


def same_start(
    trial: AttackTrial, routine: Routine[object], values: Sequence[float], records: Mapping[str, Any]
) -> Routine[bool]:
    """Whether a trial, begun again, gives the `values` of its first queries, or the `records` of its journal."""
    answered, found = list[Answer](), list[dict[str, Any]]()
    with closing(routine), suppress(StopIteration):
        jobs: Any = next(routine)
        for _ in range(1 if records else _QUERIES):
            results = yield jobs
            answered += [answer for answers in results for answer in answers]
            found += [record for job, answers in zip(jobs, results, strict=True) for record in job.as_records(answers)]
            if len(answered) >= min(len(values), _QUERIES):
                break
            jobs = routine.send(results)
    again = [trial.objective.value(answer.score) for answer in answered]
    # A record answers only the very same question, so one that is not asked for again does no harm.
    pairs = [(record, records[record["key"]]) for record in found if record["key"] in records]
    return len(again) >= min(len(values), 1) and all(map(_same, again, values)) and all(
        np.array_equal(now["labels"], before["labels"]) and now["found"] == before["found"] for now, before in pairs
    )  # fmt: skip


def _same(value: float, stored: float) -> bool:
    return math.isclose(value, stored, abs_tol=1e-12) or (math.isnan(value) and math.isnan(stored))
