"""The smallest coalition of liars that pushes fairness below a floor."""

from dataclasses import dataclass, field, fields

import pandas as pd
from numpy.typing import ArrayLike

from rfc._util.errors import InputError
from rfc.checks import Groups, MatrixLike
from rfc.clustering.certified import proven_liars
from rfc.datasets import Dataset
from rfc.engine import Progress, open_runner
from rfc.judging.coalition import CoalitionStatus
from rfc.judging.runs import Run
from rfc.poisoning.data import AttackData
from rfc.poisoning.plan import plan_attacks
from rfc.poisoning.seeking import Seeking
from rfc.spec import CoalitionSpec, RunSpec, with_keywords
from rfc.spec.values import BalanceFloor, checked
from rfc.victims import as_victims

MEMBERS = "members.parquet"


@dataclass(frozen=True, eq=False)
class Coalition:
    """What `smallest_coalition` found. A count is an upper bound: a better attack may need fewer liars.

    Attributes:
        status: "broken", "already broken" (with no liar), "not broken" (by these attacks), "inconclusive" or "failed".
        liars: The people who really lie in the smallest coalition found, or None.
        members: A row for each of them: `row`, `id`, `true_group` and `reported_group`.
        fresh_seeds, fresh_breaks: The victim seeds that had no part in finding them, and how many of those they break.
        scattered_liars: The same count when the attackers are drawn at random, or None.
        guaranteed_liars: What the clusterer provably survives, refit included. None if it promises nothing.
        fraction: The share of all rows that the attacker of that coalition controls.
        confident_fraction: The least share whose whole 95% interval is beyond the floor, or None.
        curve: A row for each share of random attackers: `fraction`, `attackers`, `liars`, the worst `search`,
            `clean`, `attacked` with `attacked_low` and `attacked_high`, `broken` and `confident`.
        run: Every trial.
    """

    status: CoalitionStatus
    floor: float
    liars: int | None
    fraction: float | None
    confident_fraction: float | None
    curve: pd.DataFrame
    run: Run
    members: pd.DataFrame = field(default_factory=pd.DataFrame)
    fresh_seeds: int = 0
    fresh_breaks: int = 0
    scattered_liars: int | None = None
    guaranteed_liars: int | None = None

    def _repr_html_(self) -> str:
        return self.run._repr_html_()  # its metadata holds all of the above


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
    `budget`, `seeds` and `replays` are those of the random ones. The arguments are those of `attack`.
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
    aim = {"floor": spec.floor, "precision": spec.precision}
    aim |= {"aimed_budget": spec.aimed_budget} if spec.aims else {}
    metadata = {"trials": [], "request": [trial.described() | aim for trial in work.trials], "margin": largest.margin}
    with open_runner([work], metadata, where, progress) as runner:
        names = people.feature_names or tuple(map(str, X.columns if isinstance(X, pd.DataFrame) else ()))
        found, curve, liars = Seeking(runner, work, spec).conclude(names)
        refuted = found["liars"] is not None and found["liars"] <= (guaranteed or 0)
        if refuted or found["status"] == CoalitionStatus.FAILED:
            guaranteed = None  # what was seen counts for more than a proof
        found |= {"floor": spec.floor, "guaranteed_liars": guaranteed}
        runner.writer.keep(MEMBERS, liars.to_parquet(index=False))
        points = curve.astype(object).where(curve.notna(), None).to_dict("records")
        runner.writer.note(coalition=found | {"status": found["status"].value, "curve": points})
        counts = {each.name: found[each.name] for each in fields(Coalition) if each.name in found}
        return Coalition(**counts, curve=curve, members=liars, run=runner.writer.finish().seen_as(Run))
