"""The course of an audit. Each step is chosen from the saved results of those before, so that it resumes."""

import json
import shlex
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import rfc
from rfc import metrics
from rfc._util.files import COMMAND
from rfc.auditing import fairness, leakage, remedy
from rfc.auditing.folder import Folder
from rfc.auditing.liars import MOST_LIARS, Liars, Where, press, seek
from rfc.auditing.request import AuditRequest, Stage
from rfc.auditing.result import Audit, concluded
from rfc.auditing.withholding import withhold
from rfc.checks import Categories
from rfc.checks.intersections import NOT_GIVEN
from rfc.clustering.certified import promise_of, proven_liars
from rfc.engine import check_lasting, one_ray
from rfc.judging.audit import AuditOutcome, Doubt, doubt_of, proven, standing
from rfc.metrics.cells import describe
from rfc.poisoning.members import traits
from rfc.spec import RunSpec
from rfc.spec.base import as_flags


def carry_out(request: AuditRequest, run: RunSpec, progress: Stage | None, aggregate_only: bool = False) -> Audit:
    check_lasting(run.out)
    folder = Folder(run.out, aggregate_only)
    folder.check(request.identity)
    refits = fairness.Refits(request, run) if request.victim else None

    def where(stage: str, part: str) -> dict[str, Any]:
        return dict(run) | {"out": folder.part(part), "progress": progress and partial(progress, stage)}

    with one_ray(run, request.victim):
        now = refits.first() if refits else request.existing
        with folder.taken(request.identity):
            found = _fairness_and_liars(request, refits, now, folder, where, run)
            found["leakage"] = leakage.measure(request, folder, where)
            found["failed_trials"] += found["leakage"]["failed"]
            return concluded(found | _about(request), folder.store, aggregate_only)


def _fairness_and_liars(
    request: AuditRequest, refits: fairness.Refits | None, now: Categories, folder: Folder, where: Where, run: RunSpec
) -> dict[str, Any]:
    groups, floor, wanted = request.groups, request.spec.floor, request.wanted
    guaranteed = _proof(request, now)
    liars, seed = Liars(unfair=_least_balance(request, now) < floor), 0
    if refits and not liars.unfair:
        liars = seek(request, where)
        guaranteed = standing(guaranteed, liars.count, liars.failed)
        if liars.unfair:  # on most seeds, though not on the first
            seed, now = refits.below_floor(liars.members) or (seed, now)
        elif proven(False, liars.count, guaranteed, wanted) != AuditOutcome.CERTIFIED:
            _press_further(request, now, liars, guaranteed, folder, where, run)
    guaranteed = None if liars.unfair else standing(guaranteed, liars.count, liars.failed)
    labels, everyone = request.clustered(now)
    bounds = metrics.balance_bounds(labels, sensitive_features=everyone)
    fair: dict[str, Any] = describe(now, groups)
    fair |= {"seed": seed if refits else None, "bounds": bounds, "no_group": everyone.ungrouped}
    outcome, doubt = proven(liars.unfair, liars.count, guaranteed, wanted), None
    if liars.unfair and everyone.has_gaps and bounds[1] >= floor:
        outcome, doubt, liars = AuditOutcome.INCONCLUSIVE, Doubt.MISSING, replace(liars, unfair=False, scattered=None)
    elif not outcome:
        doubt = doubt_of(liars.stress, liars.failed, fair["largest_share"])
        outcome = AuditOutcome.INCONCLUSIVE if doubt else AuditOutcome.NOT_BROKEN
    about: dict[str, Any] = {
        "count": 0 if liars.unfair else liars.count, "members": liars.members.to_dict("records"), "harm": None,
        "fresh_seeds": liars.fresh_seeds, "fresh_breaks": liars.fresh_breaks, "traits": [],
        "scattered": 0 if liars.unfair else liars.scattered, "guaranteed": guaranteed, "sought_up_to": MOST_LIARS,
        "wrong_records": metrics.certified_liars(labels, sensitive_features=everyone, floor=floor, scored="everyone"),
        "stress": liars.stress and liars.stress._asdict(), "curve": liars.curve, "errors": liars.errors,
    }  # fmt: skip
    if refits and liars.count:
        left = request.drops_missing_groups and (liars.members.reported_group == NOT_GIVEN).all()
        people, broken = request.attacked.people, None if left else refits.below_floor(liars.members)
        about["harm"] = broken and fairness.harm(now, broken[1], groups) | {"seed": broken[0]}
        about["traits"] = traits(people, people.feature_names, np.flatnonzero(np.isin(people.rows, liars.members.row)))
    if outcome == AuditOutcome.CERTIFIED:
        deploy = remedy.keep(request, guaranteed or 0)
    else:
        deploy = remedy.recommend(request, now, liars.count)
    return {
        "outcome": outcome, "doubt": doubt, "floor": floor, "must_survive": wanted, "fairness": fair, "liars": about,
        "deploy": deploy, "failed_trials": liars.failed,
    }  # fmt: skip


def _press_further(
    request: AuditRequest,
    now: Categories,
    liars: Liars,
    guaranteed: int | None,
    folder: Folder,
    where: Where,
    run: RunSpec,
) -> None:
    """With as many as it must survive, unless fewer have broken it. Then with those who withhold their group."""
    most = int(MOST_LIARS * request.n_rows) if request.wanted is None else request.wanted
    if not proven(False, liars.count, guaranteed, request.wanted):
        press(request, liars, most, folder, where)
    most = min(most, (liars.count or request.n_rows) - 1)
    if most and request.drops_missing_groups:
        withhold(request, now, liars, most, run)


def _proof(request: AuditRequest, now: Categories) -> int | None:
    """The liars that the clusterer is proven to survive, if its first clusters pass the proof's check."""
    model = request.victim.model if request.victim else None
    promise = promise_of(model, request.groups)
    return proven_liars(model, request.groups, request.spec.floor) if promise and promise.kept_by(now.codes) else None


def _least_balance(request: AuditRequest, now: Categories) -> float:
    labels, everyone = request.clustered(now)
    return metrics.certified_balance(labels, sensitive_features=everyone, liars=0)


def _about(request: AuditRequest) -> dict[str, Any]:
    data, victim, recorded = request.data, request.victim, COMMAND.get()
    rebuilt = request.command("audit", *request.model_flags(), *as_flags(request.spec))
    return {
        "data": {
            "name": data.name, "rows": request.n_rows, "features": data.X.shape[1], "notice": data.notice,
            "group_columns": data.schema.group_columns if data.schema else [],
            "clusters_column": request.reading.clusters,
        },
        "clusterer": victim and victim.name,
        "parameters": json.loads(request.identity["parameters"] or "{}"),
        "repeat": shlex.join(["rfc", *recorded]) if recorded else rebuilt,
        "version": rfc.__version__,
    }  # fmt: skip
