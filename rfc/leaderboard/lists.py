"""Lists of liars: found against one method, and then tried on every method."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rfc.engine import FitFailed, Reports
from rfc.judging.leaderboard import Obstacle
from rfc.judging.runs import Run
from rfc.leaderboard.ground import Ground, Judged
from rfc.poisoning import attack, smallest_coalition
from rfc.poisoning.members import as_reports
from rfc.poisoning.mistakes import wrong_records
from rfc.results.states import Condition, TrialStatus
from rfc.spec.attack import AIMED
from rfc.victims import Victim

_MARGIN = 1.25  # the shortest list may miss some seeds, so a somewhat longer one is sought too


class Held(NamedTuple):
    """How one seed of a method did against all the lists.

    `coalition` is the length of the shortest that broke it, or NaN, and `broken_by` says how. `quality` is the lowest
    with no lie and under the shorter lists. `groups` is the lowest balance under those of up to the usual length.
    """

    clean: float
    coalition: float
    broken_by: Obstacle | None
    quality: float
    groups: float


def shortest(ground: Ground, victim: Victim, keywords: dict[str, Any]) -> Reports | None:
    """From the search that an audit makes, with every family of lies."""
    form = ground.form
    options = {"scattered": False, "only_objective": True, "seeds": 1, "replays": 1, "aimed_budget": form.search}
    found = smallest_coalition(victim, floor=form.floor, max_fraction=form.most_liars, **options, **keywords)
    finished(found.run)
    return as_reports(ground.people, found.members) if len(found.members) else None


def most_harmful(ground: Ground, victim: Victim, fewest: Reports | None, keywords: dict[str, Any]) -> list[Reports]:
    """A list of the usual length, and one a little longer than the `fewest`, or else as long as may be."""
    longer = math.ceil(_MARGIN * len(fewest.places)) if fewest else ground.most_liars
    sizes = np.unique([ground.usual_liars, min(longer, ground.most_liars)])
    options = {"search": AIMED, "budget": 2 * ground.form.queries, "seeds": 1, "replays": 0, "only_objective": True}
    fractions = (sizes / ground.people.n_rows).tolist()
    run = attack(victim, fraction=fractions, choose_attackers=True, scored="everyone", **options, **keywords)
    told = finished(run).perturbations
    lies = told[(told.condition == Condition.ATTACKED) & (told.true_group != told.reported_group)]
    return [as_reports(ground.people, each) for _, each in lies.groupby("trial", sort=False)]


def finished(run: Run) -> Run:
    """An attack that a method has stopped with an error must not pass for one that found nothing."""
    errors = run.trials.error[run.trials.status == TrialStatus.FAILED]
    if len(errors):
        raise FitFailed(errors.iloc[0])
    return run


def pooled(ground: Ground, found: Iterable[Reports]) -> list[Reports]:
    """The distinct ones, from the shortest. Random ones join them, for a method that hides from the searches."""
    rng, sizes = np.random.default_rng(0), np.unique(np.geomspace(1, ground.most_liars, 5).round().astype(int))
    distinct = {}
    for each in [*(wrong_records(ground.people.groups, size, rng) for size in sizes), *found]:
        distinct[frozenset(zip(each.places.tolist(), each.codes.tolist(), strict=True))] = each
    return sorted(distinct.values(), key=lambda each: len(each.places))


def held(ground: Ground, clean: Judged, lists: Sequence[Reports], attacked: Sequence[Judged]) -> Held:
    """All its figures come from these same fits, so none can contradict another."""
    tried = [(0, clean), *zip((len(each.places) for each in lists), attacked, strict=True)]
    fewest, how = next(((size, each.obstacle) for size, each in tried if each.obstacle), (math.nan, None))
    return Held(
        clean=clean.balance,
        coalition=fewest,
        broken_by=how,
        quality=min(each.quality for size, each in tried if not size or not size >= fewest),
        groups=min(each.balance for size, each in tried if size <= ground.usual_liars),
    )
