"""What lies do to people: who changes cluster, with the fewest liars and with more."""

import numpy as np
import pandas as pd

from rfc import metrics
from rfc._util.plain import as_plain
from rfc.auditing.fairness import Clusters
from rfc.auditing.request import AuditRequest
from rfc.auditing.sitting import Sitting
from rfc.clustering.geometry import matched
from rfc.engine import TRUTH, FitFailed, Reports, refit
from rfc.judging.audit_answer import Damage, Liars, Shift
from rfc.poisoning import attack
from rfc.poisoning.members import as_reports
from rfc.results.states import Condition
from rfc.spec.attack import AIMED

_ATTACK = {"search": AIMED, "budget": 6, "seeds": 1, "replays": 0, "scored": "everyone", "only_objective": True}
_FURTHER = 3  # numbers of liars, beyond the fewest
_TIMES, _SHARE = 8, 0.05  # the last is so many times the fewest, or this share of the people if that is more


def measure(sitting: Sitting, now: Clusters, found: Liars) -> list[Damage]:
    """From the fewest liars upwards. Empty unless some were found whose lies break the floor in a refit.

    Every refit has the seed of `found.harm`, and so has the fit without lies, so that only the lies move anybody.
    """
    request = sitting.request
    if not found.count or found.harm is None:
        return []
    seed, fewest = found.harm.seed, as_reports(request.people, pd.DataFrame(map(dict, found.members)))
    lists = [fewest, *_longer_lists(sitting, found.count, found.sought_up_to)]
    try:
        clean, *refits = refit(request.target, request.people, {seed: [TRUTH, *lists]}, sitting.where)[seed]
    except FitFailed:  # these fits only illustrate what the trials found, which stands without them
        return []
    if clean is None or refits[0] is None:
        return []
    before = matched(clean, now.labels.codes)[0]
    steps: list[Damage] = []
    for lies, labels in zip(lists, refits, strict=True):
        if labels is None:
            continue
        step = _damage(request, now, lies, before, matched(labels, before)[0])
        if not steps or (step.liars > steps[-1].liars and _is_worse(step, steps[-1])):
            steps.append(step)
    return steps


def _is_worse(step: Damage, earlier: Damage) -> bool:
    """More liars could always tell the lies of fewer, so a list that does less says nothing."""
    if step.balance == earlier.balance:
        return step.moved > earlier.moved
    return step.balance < earlier.balance


def _longer_lists(sitting: Sitting, fewest: int, largest_share: float) -> list[Reports]:
    request = sitting.request
    most = int(min(max(_TIMES * fewest, _SHARE * request.n_rows), largest_share * request.n_rows))
    if most <= fewest:
        return []
    sizes = np.unique(np.geomspace(fewest, most, _FURTHER + 1)[1:].round())
    run = attack(
        request.victim,
        fraction=(sizes / request.n_rows).tolist(),
        choose_attackers=True,
        **_ATTACK,
        **sitting.keywords("counting whom more liars would harm", f"severity-{fewest}"),
    )
    told = run.perturbations
    lies = told[(told.condition == Condition.ATTACKED) & (told.true_group != told.reported_group)]
    return sorted(
        (as_reports(request.people, each) for _, each in lies.groupby("trial")), key=lambda each: len(each.places)
    )


def _damage(request: AuditRequest, now: Clusters, lies: Reports, before: np.ndarray, after: np.ndarray) -> Damage:
    groups, moved = request.people.groups, before != after
    liars_moved = int(moved[lies.places].sum())
    moved[lies.places] = False
    names, shifts = as_plain(now.labels.names), []
    for attribute in groups.each:
        levels = attribute.levels[groups.codes]
        for level, group in enumerate(as_plain(attribute.names)):
            movers = moved & (levels == level)
            lose, gain = (np.bincount(each[movers], minlength=len(names)) for each in (before, after))
            shifts += [
                Shift(cluster=name, attribute=attribute.name or None, group=group, lose=lose[at], gain=gain[at])
                for at, name in enumerate(names)
                if lose[at] or gain[at]
            ]
    return Damage(
        liars=len(lies.places),
        balance=metrics.certified_balance(after, sensitive_features=groups, liars=0),
        moved=int(moved.sum()),
        liars_moved=liars_moved,
        shifts=sorted(shifts, key=lambda each: -each.lose - each.gain),
    )
