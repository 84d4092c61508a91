"""The course of an audit. Each step is chosen from the saved results of those before, so that it resumes."""

import json
import shlex
from functools import partial
from typing import Any

import numpy as np

import rfc
from rfc import metrics
from rfc.auditing import fairness, leakage, remedy
from rfc.auditing.folder import Folder
from rfc.auditing.liars import MOST_LIARS, Liars, Where, press, seek
from rfc.auditing.request import AuditRequest, Stage
from rfc.auditing.result import Audit, concluded
from rfc.checks import Categories
from rfc.execution import check_lasting, one_ray
from rfc.files import COMMAND
from rfc.judging.audit import AuditOutcome, doubt_of, proven
from rfc.metrics.cells import describe
from rfc.poisoning.members import traits
from rfc.spec import RunSpec
from rfc.spec.base import as_flags


def carry_out(request: AuditRequest, run: RunSpec, progress: Stage | None, aggregate_only: bool = False) -> Audit:
    check_lasting(run.out)
    (folder := Folder(run.out)).check(request.identity)
    refits = fairness.Refits(request, run) if request.victim else None

    def where(stage: str, part: str) -> dict[str, Any]:
        return dict(run) | {"out": folder.part(part), "progress": progress and partial(progress, stage)}

    with one_ray(run, request.victim):
        now = refits.first() if refits else request.existing
        with folder.taken(request.identity):
            found = _fairness_and_liars(request, refits, now, folder, where)
            found["leakage"] = leakage.measure(request, folder, where)
            found["failed_trials"] += found["leakage"]["failed"]
            return concluded(found | _about(request), folder.store, aggregate_only)


def _fairness_and_liars(
    request: AuditRequest, refits: fairness.Refits | None, now: Categories, folder: Folder, where: Where
) -> dict[str, Any]:
    groups, floor, wanted, victim = request.groups, request.spec.floor, request.wanted, request.victim
    guaranteed = victim.model.guaranteed_liars(groups, floor) if victim else None
    liars, seed = Liars(unfair=metrics.balance(now.codes, sensitive_features=groups) < floor), 0
    if refits and not liars.unfair:
        liars = seek(request, where)
        if liars.unfair:  # on most seeds, though not on the first
            seed, now = refits.below_floor(liars.members) or (seed, now)
        elif not proven(False, liars.count, guaranteed, wanted):
            press(request, liars, int(MOST_LIARS * request.n_rows) if wanted is None else wanted, folder, where)
    fair: dict[str, Any] = describe(now, groups) | {"seed": seed if refits else None}
    outcome, doubt = proven(liars.unfair, liars.count, guaranteed, wanted), None
    if not outcome:
        doubt = doubt_of(liars.stress, liars.failed, fair["largest_share"])
        outcome = AuditOutcome.INCONCLUSIVE if doubt else AuditOutcome.NOT_BROKEN
    about: dict[str, Any] = {
        "count": 0 if liars.unfair else liars.count, "members": liars.members.to_dict("records"), "harm": None,
        "fresh_seeds": liars.fresh_seeds, "fresh_breaks": liars.fresh_breaks, "traits": [],
        "scattered": 0 if liars.unfair else liars.scattered, "guaranteed": guaranteed, "sought_up_to": MOST_LIARS,
        "wrong_records": metrics.certified_liars(now.codes, sensitive_features=groups, floor=floor, scored="everyone"),
        "stress": liars.stress and liars.stress._asdict(), "curve": liars.curve, "errors": liars.errors,
    }  # fmt: skip
    if refits and liars.count:
        people, broken = request.attacked.people, refits.below_floor(liars.members)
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


def _about(request: AuditRequest) -> dict[str, Any]:
    data, victim, recorded = request.data, request.victim, COMMAND.get()
    rebuilt = request.command("audit", *request.model_flags(), *as_flags(request.spec))
    return {
        "data": {
            "name": data.name, "rows": request.n_rows, "features": data.X.shape[1], "notice": data.notice,
            "group_columns": list(data.encoding.groups) if data.encoding else [],
            "clusters_column": request.reading.clusters,
        },
        "clusterer": victim and victim.name,
        "parameters": json.loads(request.identity["parameters"] or "{}"),
        "repeat": shlex.join(["rfc", *recorded]) if recorded else rebuilt,
        "version": rfc.__version__,
    }  # fmt: skip
