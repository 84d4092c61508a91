"""How few liars break the floor, and whether the number that it must survive can."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc._util.plain import as_plain
from rfc.auditing import fairness, mistakes, records
from rfc.auditing.fairness import Clusters
from rfc.auditing.folder import LIARS
from rfc.auditing.records import MOST_LIARS
from rfc.auditing.request import AuditRequest
from rfc.auditing.sitting import Sitting
from rfc.checks.intersections import NOT_GIVEN
from rfc.clustering.certified import promise_of, proven_liars
from rfc.judging.audit import may_be_unfair, proven, standing, with_breaks_of, with_mistakes, with_refits
from rfc.judging.audit_answer import Fairness, HarmedCell, Liars, Member, Mistakes, Stress
from rfc.poisoning import Coalition, Pressing, press, smallest_coalition
from rfc.poisoning.members import traits
from rfc.poisoning.withholding import withhold
from rfc.results.coalition import Claim
from rfc.results.states import CoalitionStatus, TrialStatus

_SEEKING = {"scattered": False, "only_objective": True, "seeds": 1, "replays": 1}


@dataclass(eq=False)
class _SoFar:
    """What the attacks so far have found."""

    members: pd.DataFrame  # the shortest list that holds, which may be empty
    fresh_seeds: int
    fresh_breaks: int
    errors: list[str] = field(default_factory=list)
    failed: int = 0
    stress: Stress | None = None

    @property
    def count(self) -> int | None:
        return len(self.members) or None


def measure(sitting: Sitting, now: Clusters, fair: Fairness) -> Liars:
    """Its `count` is 0 if the clusters are unfair with no liar, these or those of most seeds."""
    request, floor = sitting.request, sitting.request.spec.floor
    counted = records.measure(request, now, fair)
    if may_be_unfair(fair, floor):
        return counted

    coalition = seek(sitting)
    errors = coalition.run.trials.error[coalition.run.trials.status == TrialStatus.FAILED].tolist()
    found = _SoFar(coalition.members, coalition.fresh_seeds, coalition.fresh_breaks, errors, len(errors))
    unfair = coalition.status == CoalitionStatus.ALREADY_BROKEN
    proof = None if unfair else _proof(request, now)
    honest = None
    if not unfair:
        honest = mistakes.measure(sitting, standing(proof, found.count, found.failed) or 0)
        _beat_chance(sitting, found, honest)
        _attack_further(sitting, now, found, standing(proof, found.count, found.failed))
        if found.stress:
            found.stress = with_mistakes(with_breaks_of(coalition.run, found.stress, floor), honest)
    members = [Member(**each) for each in as_plain(found.members)]
    return Liars(
        count=0 if unfair else found.count,
        members=members,
        members_file=LIARS if members and sitting.folder.store else None,
        claims=_claims(members),
        traits=traits(request.people, request.people.feature_names, request.places(members)),
        fresh_seeds=found.fresh_seeds,
        fresh_breaks=found.fresh_breaks,
        harm=_harm(sitting, now, fair, members),
        mistakes=honest,
        sought_up_to=MOST_LIARS,
        guaranteed=standing(proof, found.count, found.failed),
        wrong_records=None if unfair else counted.wrong_records,
        stress=found.stress,
        failed=found.failed,
        errors=list(dict.fromkeys(found.errors)),
    )


def seek(sitting: Sitting) -> Coalition:
    request = sitting.request
    keywords = sitting.keywords("seeking the fewest liars", "coalition") | _SEEKING
    return smallest_coalition(request.victim, floor=request.spec.floor, max_fraction=MOST_LIARS, **keywords)


def _proof(request: AuditRequest, now: Clusters) -> int | None:
    """The liars that the clusterer is proven to survive, if its first clusters pass the proof's check."""
    model = request.target.model
    promise = promise_of(model, request.groups)
    if promise is None or not promise.kept_by(now.labels.codes):
        return None
    return proven_liars(model, request.groups, request.spec.floor)


def _beat_chance(sitting: Sitting, found: _SoFar, honest: Mistakes) -> None:
    """If fewer mistakes than the list has liars mostly break the floor, the search has missed a shorter list."""
    count = next((each.records for each in honest.rates if 2 * each.breaks > each.tries), 0)
    while 0 < count < (found.count or sitting.request.n_rows):
        if _attack(sitting, found, count, suspects=None).members.empty:
            return
        count = len(found.members) // 2


def _attack_further(sitting: Sitting, now: Clusters, found: _SoFar, guaranteed: int | None) -> None:
    """With as many as it must survive, unless that is settled. Then with those who withhold their group."""
    request = sitting.request
    most = int(MOST_LIARS * request.n_rows) if request.wanted is None else request.wanted
    outcome = proven(found.count, guaranteed, request.wanted)
    if outcome is None:
        _press(sitting, found, most)
    elif outcome.passes:
        return
    most = min(most, (found.count or request.n_rows) - 1)
    if most and request.drops_missing_groups:
        _withhold(sitting, now, found, most)


def _press(sitting: Sitting, found: _SoFar, count: int) -> None:
    pressed = _attack(sitting, found, count, found.members.row if found.count else None)
    found.stress = Stress(**{name: as_plain(getattr(pressed, name)) for name in Stress.model_fields})


def _attack(sitting: Sitting, found: _SoFar, count: int, suspects: pd.Series | None) -> Pressing:
    request = sitting.request
    pressed = press(
        request.victim,
        liars=count,
        floor=request.spec.floor,
        suspects=suspects,
        **sitting.keywords(f"attacking with {count:,} liars", f"attack-{count}"),
    )
    found.failed += pressed.failed
    found.errors += pressed.errors
    if len(pressed.members):
        found.members = pressed.members
        found.fresh_seeds, found.fresh_breaks = pressed.fresh_seeds, pressed.fresh_breaks
    return pressed


def _withhold(sitting: Sitting, now: Clusters, found: _SoFar, most: int) -> None:
    request, floor = sitting.request, sitting.request.spec.floor
    try:
        left = withhold(request.target, request.people, now.labels.codes, most, floor, sitting.where)
    except InputError as error:
        found.failed += 1
        found.errors.append(str(error))
        return
    balances = pd.Series(left.balances)
    if len(left.members):
        found.members, found.fresh_seeds = left.members, len(balances)
        found.fresh_breaks = int((balances < floor).sum())
    elif found.stress:
        found.stress = with_refits(found.stress, balances, floor)


def _claims(members: list[Member]) -> list[Claim]:
    told = Counter((each.true_group, each.reported_group) for each in members)
    return [Claim(true_group=true, reported_group=said, count=count) for (true, said), count in told.most_common()]


def _harm(sitting: Sitting, now: Clusters, fair: Fairness, members: list[Member]) -> HarmedCell | None:
    """The worst cell after the lies, under the name of the present cluster that it overlaps most."""
    request = sitting.request
    if not members or (request.drops_missing_groups and all(each.reported_group == NOT_GIVEN for each in members)):
        return None
    after = fairness.first_unfair_clusters(sitting, members)
    if after is None:
        return None
    worst = fairness.measure(request, after).worst
    assert worst
    inside = after.labels.values == worst.cluster
    earlier = as_plain(now.labels.names[np.bincount(now.labels.codes[inside]).argmax()])
    for cell in fair.cells:
        if (cell.attribute, cell.group, cell.cluster) == (worst.attribute, worst.group, earlier):
            return HarmedCell.model_validate(dict(worst, cluster=earlier, clean_share=cell.share, seed=after.seed))
    return None
