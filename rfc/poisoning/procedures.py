"""Starting a trial, in the driver or in a worker, on the procedure that it follows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from rfc.engine.workers import JobFailed, Routine
from rfc.poisoning.answers import Response
from rfc.poisoning.attempt import Attempt
from rfc.poisoning.data import AttackData
from rfc.poisoning.fewest import seek_fewest
from rfc.poisoning.loop import search_and_replay
from rfc.poisoning.refits import Dispatch, ask_workers
from rfc.poisoning.trial import FEWEST, AttackTrial
from rfc.search import Problem
from rfc.search.own import Strategy, strategy_of
from rfc.threats import Candidate


def run_trial(
    trial: AttackTrial,
    data: AttackData,
    strategy: Strategy | None,
    dispatch: Dispatch,
    *,
    shared: dict[str, Any],
    spent: Callable[[int], None],
    earlier: Mapping[str, Response],
) -> Routine[Attempt]:
    """`earlier` holds the refits that need not be repeated. The others are as in `Attempt`."""
    attempt = Attempt(trial, trial.threat(data), partial(ask_workers, trial, dispatch, earlier), spent, shared)
    supplied = trial.selection_in(data).supplied
    if supplied is not None:
        strategy = strategy_of(partial(_supplied, supplied))
    try:
        if trial.search == FEWEST:
            assert trial.floor is not None
            yield from seek_fewest(attempt, trial.floor)
        else:
            yield from search_and_replay(attempt, strategy)
    except JobFailed as error:
        attempt.error = str(error)
    except Exception as error:  # one trial's fault must not cost the others
        attempt.error = f"{type(error).__name__}: {error}"
    if len(attempt.queries) != trial.steps:
        spent(trial.steps - len(attempt.queries))
    return attempt


def _supplied(entries: Candidate, problem: Problem) -> Iterator[Candidate]:
    yield entries[problem.attackers]
