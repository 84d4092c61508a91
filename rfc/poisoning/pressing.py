"""Whether a given number of liars can push the balance below a floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.checks import Groups, MatrixLike
from rfc.datasets import Dataset
from rfc.engine import Progress, Runner, open_runner
from rfc.judging.coalition import FRESH_SEEDS, check_list
from rfc.judging.runs import Run
from rfc.judging.setting import CLEARING_SEEDS
from rfc.poisoning.data import AttackData
from rfc.poisoning.members import members_of
from rfc.poisoning.plan import plan_attacks, plan_further
from rfc.poisoning.trial import AttackTrial
from rfc.poisoning.work import AttackWork
from rfc.results.coalition import ListCheck
from rfc.results.states import Condition, TrialStatus
from rfc.spec import FLOOR, AttackSpec, RunSpec, with_keywords
from rfc.spec.attack import AIMED
from rfc.spec.run import TIME_LIMIT
from rfc.spec.values import BalanceFloor, Natural, checked
from rfc.victims import as_victim

_ATTACK = {"search": [AIMED, "regions"], "budget": 16, "replays": 1}
_ROUNDS = (4, CLEARING_SEEDS)  # the seeds that have been tried at the end of each
_SUSPECTS_SEEDS = 2
_FIRST_CHECK_SEED = 1_000  # which no search has


@dataclass(frozen=True, eq=False)
class Pressing:
    """What `press` found.

    Attributes
    ----------
    liars : int
        The number that was tried.
    seeds, refits : int
        The seeds that were attacked, and all their refits, those that the searches saw included.
    breaks, refused : int
        The refits that broke the floor, and those that gave no clusters.
    least_balance : float
        The lowest in any of them.
    failed : int
        The trials that failed.
    errors : tuple of str
        Their distinct messages.
    members : DataFrame
        `row`, `id`, `true_group` and `reported_group` of a list that breaks the floor on fresh seeds, if any does.
    fresh_seeds, fresh_breaks : int
        The seeds that had no part in finding that list, and how many of them it breaks.
    run : Run
        Every trial.
    """

    liars: int
    seeds: int
    refits: int
    breaks: int
    refused: int
    least_balance: float
    failed: int
    errors: tuple[str, ...]
    members: pd.DataFrame
    fresh_seeds: int
    fresh_breaks: int
    run: Run


@with_keywords
def press(
    model: object,
    X: MatrixLike,
    *,
    sensitive_features: Groups,
    liars: int,
    floor: float = FLOOR,
    suspects: ArrayLike | None = None,
    time_limit: float | None = TIME_LIMIT.default,
    where: RunSpec,
    dataset: str | Dataset = "data",
    progress: Progress | None = None,
) -> Pressing:
    """Attack one clusterer with a given number of liars, who choose themselves.

    It adds seeds until some list breaks the floor on fresh ones, or there are enough to clear the clusterer.

    Parameters
    ----------
    model, X, sensitive_features, time_limit, dataset, progress
        As in `attack`.
    liars : int
        With 0, only the seeds vary.
    floor : float, default=0.8
        The least acceptable balance of all rows.
    suspects : array-like of int, optional
        The rows of a longer list that breaks the floor. The liars are first chosen among them, because a few less
        than a list which works on most seeds may work on many.

    Returns
    -------
    Pressing

    Examples
    --------
    >>> found = press(make("fair-kmeans", n_clusters=3), X, sensitive_features=g, liars=20)  # doctest: +SKIP
    >>> found.members.empty and not found.breaks  # doctest: +SKIP
    """
    liars, floor, victim = checked(Natural, liars, "liars"), checked(BalanceFloor, floor), as_victim(model)
    data = AttackData.of([victim], X, sensitive_features, None, dataset, AttackSpec())
    people = data.people
    if liars >= people.n_rows:
        raise InputError(f"there cannot be {liars:,} liars among {people.n_rows:,} rows")
    spec = _spec(**_ATTACK, choose_attackers=True, fraction=liars / people.n_rows, time_limit=time_limit)
    if not liars:
        truth = {people.rows[0]: people.groups.values[0]}
        spec = _spec(perturbation=truth, replays=spec.replays, time_limit=time_limit)
    work = plan_attacks({victim.name: victim}, data.under(spec), spec)

    among_suspects: list[AttackTrial] = []
    if suspects is not None and 0 < liars < len(pd.Series(suspects)):
        narrowed = _spec(**spec.stated() | {"search": AIMED, "attackers": suspects, "seeds": _SUSPECTS_SEEDS})
        among_suspects = [trial.checking(floor) for trial in plan_further(work, narrowed)]
    request = [trial.request(floor=floor) for trial in work.trials]
    with open_runner([work], where, progress, margin=spec.margin, request=request) as runner:
        values, seeds, found = _Rounds(runner, work, floor).carry_out(among_suspects)
        nobody = members_of(runner.table("perturbations", []))
        run = runner.writer.finish().seen_as(Run)
    errors = run.trials.error[run.trials.status == TrialStatus.FAILED]
    return Pressing(
        liars=liars,
        seeds=seeds,
        refits=len(values),
        breaks=int((values < floor).sum()),
        refused=int(values.isna().sum()),
        least_balance=float(values.min()),
        failed=len(errors),
        errors=tuple(errors.unique()),
        members=found.members if found else nobody,
        fresh_seeds=found.check.seeds if found else 0,
        fresh_breaks=found.check.breaks if found else 0,
        run=run,
    )


def _spec(**options: Any) -> AttackSpec:
    return AttackSpec(**{"scored": "everyone", "only_objective": True, "seeds": _ROUNDS[-1], **options})


class _Breaking(NamedTuple):
    members: pd.DataFrame
    check: ListCheck


class _Round(NamedTuple):
    values: pd.Series  # the balance in each of its refits
    seeds: int
    found: _Breaking | None


@dataclass(frozen=True)
class _Rounds:
    runner: Runner
    work: AttackWork
    floor: float

    def carry_out(self, among_suspects: Sequence[AttackTrial]) -> _Round:
        """The round that found a list, or else the last, unless the floor broke only among the suspects."""
        first = None
        if among_suspects:
            self.runner.run(among_suspects)
            first = self._judge(among_suspects)
            if first.found:
                return first
        for before, seeds in zip((0, *_ROUNDS), _ROUNDS, strict=False):
            self.runner.run([trial for trial in self.work.trials if before <= trial.seed < seeds])
            last = self._judge([trial for trial in self.work.trials if trial.seed < seeds])
            if last.found:
                return last
        if first and (first.values < self.floor).any() and not (last.values < self.floor).any():
            return first
        return last

    def _judge(self, trials: Sequence[AttackTrial]) -> _Round:
        queries, results = self.runner.table("queries", trials), self.runner.table("results", trials)
        seeds = len({trial.seed for trial in trials})
        values = pd.concat([queries.value, results.value])
        return _Round(values, seeds, self._check_worst(trials, results, _FIRST_CHECK_SEED + seeds))

    def _check_worst(self, trials: Sequence[AttackTrial], results: pd.DataFrame, seed: int) -> _Breaking | None:
        """These trials' most harmful list, if it breaks the floor on the fresh replays of that seed too."""
        if any(trial.id not in self.runner.writer.done for trial in trials):
            return None
        fresh = results[(results.condition == Condition.ATTACKED) & (results.replay > 0)]
        means = fresh.groupby("trial", sort=False).value.mean()
        if not means.min() < self.floor:
            return None
        worst = [trial for trial in trials if trial.id == means.idxmin()]
        told = self.runner.table("perturbations", worst).query("condition == 'attacked'")
        if (told.true_group == told.reported_group).all():
            return None
        members = members_of(told)
        spec = _spec(perturbation=members[["row", "reported_group"]], seeds=[seed], replays=FRESH_SEEDS)
        (planned,) = plan_further(self.work, spec)
        trial = planned.checking(self.floor)
        self.runner.run([trial])
        outcome = self.runner.table("trials", [trial]).iloc[0]
        check = check_list(outcome, self.runner.table("results", [trial]), trial.objective, self.floor)
        return _Breaking(members, check) if check and check.holds else None
