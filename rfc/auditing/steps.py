"""The course of an audit. Each step is chosen from the saved results of those before, so that it resumes."""

import json
import shlex

import rfc
from rfc._util.files import COMMAND
from rfc._util.plain import as_plain
from rfc.auditing import fairness, leaks, liars, pipelines, records, remedy, segments, severity
from rfc.auditing.fairness import Clusters
from rfc.auditing.folder import Folder
from rfc.auditing.request import AuditRequest
from rfc.auditing.result import Audit, kept
from rfc.auditing.sitting import Sitting
from rfc.engine import Stage, check_lasting, one_ray
from rfc.judging.audit import is_unfair, judge
from rfc.judging.audit_answer import CLUSTERER, Answer, AuditedTable, AuditOutcome
from rfc.report.privacy.answers import shareable
from rfc.spec import RunSpec
from rfc.spec.base import as_flags


def carry_out(request: AuditRequest, where: RunSpec, progress: Stage | None, aggregate_only: bool = False) -> Audit:
    check_lasting(where.out)
    folder = Folder(where.out, aggregate_only)
    folder.check(request.identity)
    with one_ray(where, request.victim):
        request = pipelines.arranged(request, where)
        fits = fairness.first_clusters(request, where)  # a clusterer that cannot be fitted leaves no folder
        with folder.taken(request.identity):
            answer = _examine(Sitting(request, folder, where, progress), fits)
            return kept(shareable(answer) if aggregate_only else answer, folder.store)


def _examine(sitting: Sitting, fits: list[Clusters]) -> Answer:
    request = sitting.request
    now = fairness.least_safe(request, fits)
    fair = fairness.measure(request, now)
    lies = (
        liars.measure(sitting, now, fair) if request.group_use.can_be_steered else records.measure(request, now, fair)
    )
    if lies.count == 0 and not is_unfair(fair, request.spec.floor):  # on most seeds, though not on the first
        now = fairness.first_unfair_clusters(sitting) or now
        fair = fairness.measure(request, now)
    outcome, doubt = judge(fair, lies, request.spec.floor, request.wanted, request.is_blind)
    leakage = leaks.measure(sitting, now)
    if outcome == AuditOutcome.CERTIFIED:
        deploy = remedy.keep(request, lies)
    else:
        deploy = remedy.recommend(sitting, fits[0], lies)
    guessing = [leakage, *(each.leakage for each in deploy.choices if each.leakage)]
    return Answer(
        outcome=outcome,
        doubt=doubt,
        floor=request.spec.floor,
        must_survive=request.wanted,
        fairness=fair,
        segments=segments.describe(request.data, now.labels, request.survey.weights),
        liars=lies,
        limits=records.limits(request, now),
        severity=severity.measure(sitting, now, lies),
        leakage=leakage,
        deploy=deploy,
        failed_trials=lies.failed + sum(each.failed for each in guessing),
        data=_data(request),
        clusterer=request.victim.name if request.victim else None,
        group_use=request.group_use,
        parameters=as_plain(json.loads(request.identity["parameters"] or "{}")),
        repeat=_repeat(request),
        version=rfc.__version__,
    )


def _data(request: AuditRequest) -> AuditedTable:
    data = request.data
    return AuditedTable(
        name=data.name,
        rows=request.n_rows,
        features=data.X.shape[1],
        notice=list(data.notice),
        group_columns=list(data.schema.group_columns) if data.schema and not request.probable else [],
        clusters_column=request.reading.clusters,
    )


def _repeat(request: AuditRequest) -> str:
    typed = COMMAND.get()
    if typed:
        return shlex.join(["rfc", *typed])
    flags = request.model_flags
    if request.victim and not flags:
        flags = ["--clusterer", CLUSTERER]
    return request.command("audit", *flags, *as_flags(request.spec), *as_flags(request.survey.asked))
