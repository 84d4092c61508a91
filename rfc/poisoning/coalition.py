"""The smallest coalition of liars that pushes fairness below a floor."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.checks import Groups, MatrixLike
from rfc.clustering.certified import proven_liars
from rfc.datasets import Dataset
from rfc.engine import Progress, open_runner
from rfc.judging.runs import Run
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.seeking import Seeking
from rfc.results.states import CoalitionStatus
from rfc.spec import CoalitionSpec, RunSpec, with_keywords
from rfc.spec.values import BalanceFloor, checked
from rfc.victims import as_victims

MEMBERS = "members.parquet"


@dataclass(frozen=True, eq=False)
class Coalition:
    """What `smallest_coalition` found. A count is an upper bound: a better attack may need fewer liars.

    Attributes
    ----------
    status : str
        "broken", "already broken" (with no liar), "not broken" (by these attacks), "inconclusive" or "failed".
    floor : float
        The one that was asked for.
    liars : int or None
        The people who really lie in the smallest coalition found.
    members : DataFrame
        A row for each of them: `row`, `id`, `true_group` and `reported_group`.
    fresh_seeds, fresh_breaks : int
        The victim seeds that had no part in finding them, and how many of those they break.
    scattered_liars : int or None
        The same count when the attackers are drawn at random.
    guaranteed_liars : int or None
        What the clusterer provably survives, refit included. None if it promises nothing.
    fraction : float or None
        The share of all rows that the attacker of that coalition controls.
    confident_fraction : float or None
        The least share whose whole 95% interval is beyond the floor.
    curve : DataFrame
        A row for each share of random attackers: `fraction`, `attackers`, `liars`, the worst `search`, `clean`,
        `attacked` with `attacked_low` and `attacked_high`, `broken` and `confident`.
    run : Run
        Every trial. Its `about.coalition` also says whom the liars harm, and what they have in common.
    """

    status: CoalitionStatus
    floor: float
    liars: int | None
    members: pd.DataFrame
    fresh_seeds: int
    fresh_breaks: int
    scattered_liars: int | None
    guaranteed_liars: int | None
    fraction: float | None
    confident_fraction: float | None
    curve: pd.DataFrame
    run: Run

    def _repr_html_(self) -> str:
        return self.run._repr_html_()


@with_keywords
def smallest_coalition(
    model: object,
    X: MatrixLike,
    *,
    sensitive_features: Groups,
    y: ArrayLike | None = None,
    spec: CoalitionSpec,
    where: RunSpec,
    dataset: str | Dataset = "data",
    progress: Progress | None = None,
) -> Coalition:
    """Find the fewest people whose lies take one clusterer's fairness beyond `floor`, and name them.

    It looks in two ways: for liars who choose themselves, and for attackers who are drawn at random. `search`,
    `budget`, `seeds` and `replays` are those of the random ones, and `scattered=False` leaves them out.

    Parameters
    ----------
    model, X, sensitive_features, y, dataset, progress
        As in `attack`.

    Returns
    -------
    Coalition

    Examples
    --------
    >>> found = smallest_coalition(make("fair-kmeans", n_clusters=3), X, sensitive_features=g)  # doctest: +SKIP
    >>> found.liars, found.members.row  # doctest: +SKIP
    """
    victims, largest = as_victims(model), spec.largest_attack()
    work = plan_attacks(victims, AttackData.of(victims.values(), X, sensitive_features, y, dataset, largest), largest)
    if len({(trial.clusterer, trial.objective) for trial in work.trials}) > 1:
        raise InputError("the smallest coalition is sought for one clusterer and one objective at a time")
    first, people = work.trials[0], work.data.people
    guaranteed = None
    if first.objective.terms == ((1, "balance"),):
        floor = checked(BalanceFloor, spec.floor)
        guaranteed = proven_liars(work.victims[first.clusterer].model, people.groups, floor)
    aim = {"floor": spec.floor}
    if spec.draws:
        aim["precision"] = spec.precision
    if spec.aims:
        aim["aimed_budget"] = spec.aimed_budget
    request = [trial.request(**aim) for trial in work.trials]
    names = people.feature_names or tuple(map(str, X.columns if isinstance(X, pd.DataFrame) else ()))
    with open_runner([work], where, progress, margin=largest.margin, request=request) as runner:
        found, members = Seeking(runner, work, spec, guaranteed).conclude(names)
        runner.writer.keep(MEMBERS, members.to_parquet(index=False))
        runner.writer.note(coalition=found)
        run = runner.writer.finish().seen_as(Run)
    return Coalition(
        status=found.status,
        floor=found.floor,
        liars=found.liars,
        members=members,
        fresh_seeds=found.fresh_seeds,
        fresh_breaks=found.fresh_breaks,
        scattered_liars=found.scattered_liars,
        guaranteed_liars=found.guaranteed_liars,
        fraction=found.fraction,
        confident_fraction=found.confident_fraction,
        curve=pd.DataFrame(map(dict, found.curve)),
        run=run,
    )
