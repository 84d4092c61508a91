"""What to deploy instead. Each choice is fitted and measured here, and its command gives that very model."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone

from rfc import checks, metrics
from rfc._util.errors import ClusteringWarning, InputError, Refusal
from rfc.auditing import leaks
from rfc.auditing.fairness import Clusters
from rfc.auditing.request import AuditRequest
from rfc.auditing.sitting import Sitting
from rfc.checks import Categories
from rfc.clustering import BlindKMeans, CertifiedKMeans, Clusterer, GroupBlindKMeans
from rfc.clustering.geometry import matched
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.deploy import repair
from rfc.deploy.repairing import is_noise
from rfc.engine import run_alone
from rfc.judging.audit_answer import SEGMENTS, Deploy, Liars, Remedy
from rfc.metrics.costs import kmeans_cost
from rfc.spec.values import count_of
from rfc.victims import as_victim

_USUAL_LIARS = 0.005
_OF_THE_LIMIT = 2 / 3  # near the limit, the cost rises steeply
_FILES = ["--out", "clusters.csv", "--save", "model.json"]

T = TypeVar("T")
C = TypeVar("C", bound=Clusterer)


class _Fit(NamedTuple):
    model: BlindKMeans | CertifiedKMeans
    labels: np.ndarray  # of the audited rows
    command: str


def keep(request: AuditRequest, liars: Liars) -> Deploy:
    """What was audited, which is certified."""
    if request.is_blind:  # what is proven is about these very clusters, so no command is given to make others
        name = request.victim.name if request.victim else None
        return Deploy(action="keep", clusterer=name, liars=liars.guaranteed, needs_group=False)
    victim, flags = request.target, request.model_flags
    return Deploy(
        action="keep",
        clusterer=victim.name,
        k=victim.n_clusters,
        liars=liars.guaranteed,
        needs_group=not isinstance(victim.model, BlindKMeans),
        command=request.command("cluster", *flags, *_FILES) if flags else None,
    )


def recommend(sitting: Sitting, present: Clusters, found: Liars) -> Deploy:
    """blind-kmeans, or without features the fewest moves. If k clusters cannot keep the promise, fewer may."""
    request, now, obstacle = sitting.request, present.labels, None
    if not request.counts_people:
        return Deploy()
    groups, floor = request.clustered(now)[1], request.spec.floor
    k = len(now[~is_noise(now)].names)
    if k < 2:  # there are no segments to keep
        k = max((request.victim.n_clusters if request.victim else None) or 2, 2)
    asked = Guarantee(groups, k, request.wanted or 1, floor)
    try:
        asked.require()
    except Refusal as error:
        obstacle, k = str(error), asked.largest_k
        if k < 2 or not request.data.X.size:
            return Deploy(obstacle=obstacle)
    liars = request.wanted
    if not liars:
        most = Guarantee(groups, k, 1, floor).most_liars or 1
        liars = min(max(count_of(_USUAL_LIARS, request.n_rows), 2 * (found.count or 1)), round(_OF_THE_LIMIT * most))
    try:
        if not request.data.X.size:
            return _moves(request, now, k, liars)
        blind, certified = _blind(sitting, present, k, liars), _afresh(sitting, CertifiedKMeans, k, liars)
    except InputError as error:
        return Deploy(obstacle=str(error))
    plain = _fitted(sitting, GroupBlindKMeans(k, random_state=0), request.groups).labels_
    first, *others = [_measured(sitting, fit, now, plain, found) for fit in (blind, certified) if fit]
    return Deploy(**dict(first), action="replace", obstacle=obstacle, alternative=others[0] if others else None)


def _moves(request: AuditRequest, now: Categories, k: int, liars: int) -> Deploy:
    data, floor = request.as_repaired, request.spec.floor
    if data is None or data.clusters is None:
        raise Refusal("people with a segment were dropped from this Dataset, so give the table itself for a repair")
    fixed = repair(data.clusters, sensitive_features=data.sensitive_features, floor=floor, liars=liars)
    return Deploy(
        action="repair",
        k=k,
        liars=liars,
        balance=_balance(fixed.labels, checks.groups(data.sensitive_features)),
        moved=len(fixed.moves),
        needs_group=True,
        keeps_segments=True,
        leaves_noise=bool(is_noise(now).any()),
        command=request.command("repair", "--liars", liars, "--floor", floor, "--out", "moves.csv"),
    )


def _blind(sitting: Sitting, present: Clusters, k: int, liars: int) -> _Fit | None:
    """From the present segments if it can be, and otherwise afresh. None if no rule is found."""
    now = present.labels
    with suppress(Refusal):
        if sitting.request.as_repaired is not None and k == len(now[~is_noise(now)].names):
            return _from_segments(sitting, present, liars)
    with suppress(Refusal):
        return _afresh(sitting, BlindKMeans, k, liars)
    return None


def _from_segments(sitting: Sitting, present: Clusters, liars: int) -> _Fit:
    request = sitting.request
    data, floor = request.as_repaired, request.spec.floor
    assert data is not None
    segments = present.labels.values if data.clusters is None else data.clusters
    fit = partial(repair, segments, data.X, sensitive_features=data.sensitive_features, floor=floor, liars=liars)
    fixed = _carried_out(sitting, BlindKMeans(), partial(fit, blind=True))
    assert fixed.model
    start: Sequence[str] = []
    if request.victim:
        can_be_refitted = request.model_flags and present.seed == 0 and request.table is None
        start = request.model_flags if can_be_refitted else ["--clusters", SEGMENTS]
    flags = [*start, "--liars", liars, "--floor", floor, "--out", "moves.csv", "--save", "model.json"]
    return _Fit(fixed.model, fixed.labels[np.isin(data.rows, request.data.rows)], request.command("repair", *flags))


def _afresh(sitting: Sitting, kind: type[BlindKMeans | CertifiedKMeans], k: int, liars: int) -> _Fit:
    request = sitting.request
    floor, reading = request.spec.floor, request.reading
    model = _fitted(sitting, kind(k, liars=liars, floor=floor, random_state=0), request.groups)
    dropped = list(reading.drop)
    if reading.clusters is not None and not reading.features:
        dropped.append(reading.clusters)
    flags = ["-k", k, "--clusterer", model.name, "--liars", liars, "--floor", floor, *_FILES]
    return _Fit(model, model.labels_, request.command("cluster", *flags, clusters=None, drop=dropped))


def _fitted(sitting: Sitting, model: C, groups: Categories) -> C:
    return _carried_out(sitting, model, partial(model.fit, sitting.request.data.X, sensitive_features=groups))


def _carried_out(sitting: Sitting, model: Clusterer, fit: Callable[[], T]) -> T:
    """On a worker, if the audit has joined a cluster."""
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        return run_alone(fit, as_victim(model), sitting.where)


def _measured(sitting: Sitting, fit: _Fit, now: Categories, plain: np.ndarray, found: Liars) -> Remedy:
    """As the audited clusters were, and against those and the clusters of `plain` k-means."""
    request, model = sitting.request, fit.model
    after, keeps_segments = checks.categories(fit.labels, "labels"), model.init is not None
    moved = now.values != after.values if keeps_segments else np.not_equal(*matched(now.codes, after.codes))
    blind = model if isinstance(model, BlindKMeans) else None
    leaves_noise = bool(is_noise(after).any())
    return Remedy(
        clusterer=model.name,
        k=model.n_clusters,
        liars=model.liars_,
        needs_group=blind is None,
        keeps_segments=keeps_segments,
        leaves_noise=leaves_noise,
        balance=_balance(fit.labels, request.groups),
        attacked_balance=None if leaves_noise else _under_the_lies(sitting, model, found),
        future_balance=blind.future_balance_ if blind else None,
        rows_needed=blind.rows_needed_ if blind else None,
        leakage=leaks.compare(sitting, model, after.codes),
        moved=int(moved.sum()),
        extra_cost=_extra_cost(request, after.codes, now.codes),
        extra_cost_over_kmeans=_extra_cost(request, after.codes, plain),
        command=fit.command,
    )


def _balance(labels: np.ndarray, groups: Categories) -> float:
    """Among those who are in a segment."""
    inside = np.flatnonzero(~is_noise(checks.categories(labels, "labels")))
    return metrics.balance(labels[inside], sensitive_features=groups[inside])


def _under_the_lies(sitting: Sitting, model: BlindKMeans | CertifiedKMeans, found: Liars) -> float | None:
    """The balance when it is fitted again on the reports that broke the audited clusterer."""
    if found.harm is None:
        return None
    try:
        labels = _fitted(sitting, clone(model), sitting.request.reports(found.members)).labels_
    except Refusal:
        return None
    return metrics.balance(labels, sensitive_features=sitting.request.groups)


def _extra_cost(request: AuditRequest, labels: np.ndarray, other: np.ndarray) -> float | None:
    before = kmeans_cost(request.data.X, other)
    return kmeans_cost(request.data.X, labels) / before - 1 if before else None
