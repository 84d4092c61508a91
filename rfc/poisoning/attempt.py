"""A trial that is being carried out, and what it has found so far."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rfc.checks import Matrix
from rfc.engine.workers import Routine
from rfc.poisoning.answers import Response
from rfc.poisoning.trial import AttackTrial
from rfc.results.states import Condition, QueryStatus
from rfc.search import Feedback, Problem
from rfc.threats import Candidate, Threat
from rfc.threats.seeds import Stream, derive_seed

# From the numbers of some victim seeds, candidates and metrics to each seed's answers for the candidates.
Ask = Callable[[Sequence[int], list[Candidate], list[str]], Routine[list[list[Response]]]]


class Query(NamedTuple):
    value: float  # NaN unless the status is OK
    best: float
    seconds: float
    status: QueryStatus
    notes: Mapping[str, object]


@dataclass(eq=False)
class Attempt:
    """After a failure it holds the error and the queries so far."""

    trial: AttackTrial
    threat: Threat
    ask: Ask
    spent: Callable[[int], None]  # hears of queries as they are answered
    shared: dict[str, Any]  # for searches to keep their work on the data

    queries: list[Query] = field(default_factory=list)
    candidates: dict[Condition, Candidate] = field(default_factory=dict)
    replays: list[dict[Condition, Response]] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)  # the number of each replay's victim seed, unless it is its own
    error: str | None = None

    def value(self, answer: Response) -> float:
        return self.trial.objective.value(answer.score)

    def record(self, answer: Response) -> Feedback:
        """Count it as a query, and return what a search is told of it."""
        value, status = self.value(answer), QueryStatus.OK
        if math.isnan(value):
            status = QueryStatus.REFUSED if answer.labels is None else QueryStatus.UNDEFINED
        best = float(np.fmin(value, self.queries[-1].best if self.queries else math.nan))
        self.queries.append(Query(value, best, answer.seconds, status, answer.notes))
        return Feedback(math.inf if math.isnan(value) else value, answer.labels)

    def problem(self) -> Problem:
        """A search must not change what the scores rest on."""
        data, who = self.threat.data, self.threat.attackers
        groups = replace(data.groups, codes=_read_only(data.groups.codes))
        data = replace(data, X=_read_only(data.X), groups=groups)
        return Problem(
            X=data.X,
            groups=groups.codes,
            attackers=who.rows,
            n_groups=data.n_groups,
            budget=self.trial.budget,
            seed=derive_seed(self.trial.seed, Stream.SEARCH),
            scored=who.scored,
            max_liars=who.limit,
            shared=self.shared,
            threat=replace(self.threat, data=data),
        )


def _read_only(array: Matrix) -> Matrix:
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array
