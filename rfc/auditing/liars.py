"""How few liars break the floor, and whether a given number can."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rfc.auditing.folder import Folder
from rfc.auditing.request import AuditRequest
from rfc.auditing.result import MEMBER_COLUMNS
from rfc.judging.audit import Stress
from rfc.judging.coalition import FRESH_SEEDS, Check, CoalitionStatus
from rfc.judging.runs import Run
from rfc.judging.setting import CLEARING_SEEDS
from rfc.metrics.objective import Objective
from rfc.poisoning import attack, smallest_coalition
from rfc.poisoning.members import members_of
from rfc.results.states import Condition, TrialStatus

MOST_LIARS = 0.3  # the share of the rows up to which they are sought
_SCATTERED = {"budget": 10, "seeds": 3, "replays": 1}
_STRESS = {"search": ["aimed", "regions"], "budget": 16, "replays": 1}
_STRESS_SEEDS = (4, CLEARING_SEEDS)
_TRANSFER_SEEDS = 2
_CHECK_SEED = 1_000  # which no other trial of an audit has

# From a stage's name and its run's folder to the arguments that say where it runs, and who hears of it.
Where = Callable[[str, str], dict[str, Any]]


@dataclass(eq=False)
class Liars:
    """What is known so far."""

    unfair: bool = False  # on most seeds, with no liar
    members: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=MEMBER_COLUMNS))
    fresh_seeds: int = 0
    fresh_breaks: int = 0
    scattered: int | None = None
    curve: list[Any] = field(default_factory=list)
    stress: Stress | None = None
    failed: int = 0
    errors: list[str] = field(default_factory=list)

    @property
    def count(self) -> int | None:
        return len(self.members) or None

    def note_failures(self, run: Run) -> None:
        failed = run.trials[run.trials.status == TrialStatus.FAILED]
        self.failed, self.errors = self.failed + len(failed), list(dict.fromkeys([*self.errors, *failed.error]))


def seek(request: AuditRequest, where: Where) -> Liars:
    found = smallest_coalition(
        request.victim, **request.inputs, floor=request.spec.floor, max_fraction=MOST_LIARS, **_SCATTERED,
        time_limit=request.spec.time_limit, **where("seeking the fewest liars", "coalition"),
    )  # fmt: skip
    liars = Liars(
        found.status == CoalitionStatus.ALREADY_BROKEN, found.members, found.fresh_seeds, found.fresh_breaks,
        found.scattered_liars, found.run.metadata["coalition"]["curve"],
    )  # fmt: skip
    liars.note_failures(found.run)
    return liars


def press(request: AuditRequest, liars: Liars, count: int, folder: Folder, where: Where) -> None:
    """Attack with that many, on more seeds each round, until some list of them holds or the seeds could clear it.

    The search for the fewest wants a list that works on most seeds, so a few less than it found may work on many.
    So the attackers are first chosen from its list, and then from everybody.
    """
    floor, name = request.spec.floor, f"attack-{count}"
    lies = {"choose_attackers": True, "fraction": count / request.n_rows, **_STRESS}
    if not count:  # nobody lies, so only the seeds vary
        lies = {"perturbation": {request.data.rows[0]: request.groups.values[0]}, "replays": _STRESS["replays"]}
    if 0 < count < len(liars.members):
        among = lies | {"attackers": liars.members.row.to_numpy(), "search": "aimed", "seeds": _TRANSFER_SEEDS}
        run = _attack(request, **among, **where(f"attacking with {count:,} of those liars", f"{name}-of-those"))
        liars.stress = Stress.of(run, count, floor)
        liars.note_failures(run)
        if _holds(request, liars, run, where):
            return
    broke = liars.stress if liars.stress and liars.stress.breaks else None
    for seeds in folder.rounds(name, _STRESS_SEEDS):
        run = _attack(request, **lies, seeds=seeds, **where(f"attacking with {count:,} liars", name))
        liars.stress = Stress.of(run, count, floor)
        if count and _holds(request, liars, run, where):
            break
    if broke and liars.stress and not liars.stress.breaks:
        liars.stress = broke
    liars.note_failures(run)


def _attack(request: AuditRequest, **options: Any) -> Run:
    return attack(request.victim, **request.inputs, scored="everyone", time_limit=request.spec.time_limit, **options)


def _holds(request: AuditRequest, liars: Liars, run: Run, where: Where) -> bool:
    """Whether the run's most harmful list breaks the floor on fresh seeds. If so, it becomes the liars'."""
    floor, seeds = request.spec.floor, run.trials.seed.nunique()
    if (run.trials.status != TrialStatus.DONE).any():
        return False
    fresh = run.results[(run.results.condition == Condition.ATTACKED) & (run.results.replay > 0)]
    means = fresh.groupby("trial").value.mean()
    if not means.min() < floor:
        return False
    told = run.read("perturbations", [means.idxmin()]).query("condition == 'attacked'")
    if (told.true_group == told.reported_group).all():
        return False
    members = members_of(told)
    checked = _attack(
        request,
        perturbation=members[["row", "reported_group"]],
        seeds=[_CHECK_SEED + seeds],
        replays=FRESH_SEEDS,
        **where("checking a list of liars", f"check-{len(members)}-{means.idxmin()}-{seeds}"),
    )
    liars.note_failures(checked)
    check = Check.of(checked.results, Objective.parse("balance"), floor) if len(checked.results) else None
    if check is None or not check.holds:
        return False
    liars.members, liars.fresh_seeds, liars.fresh_breaks = members, check.seeds, check.breaks
    return True
