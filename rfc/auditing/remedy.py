"""What to deploy instead. It is fitted here, so its guarantee and its cost are those that the command gives."""

import math
import warnings

import numpy as np

from rfc import metrics
from rfc._util.errors import ClusteringWarning, InputError
from rfc.auditing.fairness import Clusters
from rfc.auditing.request import AuditRequest
from rfc.auditing.sitting import Sitting
from rfc.checks import Categories
from rfc.clustering import CertifiedKMeans
from rfc.clustering.geometry import matched
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.deploy import repair
from rfc.judging.audit_answer import Deploy, Liars
from rfc.metrics.costs import kmeans_cost
from rfc.spec.values import count_of

_USUAL_LIARS = 0.005
_OF_THE_LIMIT = 2 / 3  # near the limit, the cost rises steeply
_FILES = ["--out", "clusters.csv", "--save", "model.json"]


def keep(request: AuditRequest, liars: Liars) -> Deploy:
    victim, command = request.target, request.command("cluster", *request.model_flags(), *_FILES)
    return Deploy(action="keep", clusterer=victim.name, k=victim.n_clusters, liars=liars.guaranteed, command=command)


def recommend(sitting: Sitting, now: Clusters, found: Liars) -> Deploy:
    """`certified-kmeans`, or without features the fewest moves. If k clusters cannot keep the promise, fewer may."""
    request, obstacle = sitting.request, None
    k = (request.victim.n_clusters if request.victim else None) or max(len(now.labels.names), 2)
    groups = request.groups if request.data.X.size else request.clustered(now.labels)[1]
    asked = Guarantee(groups, k, request.wanted or 1, request.spec.floor)
    try:
        asked.require()
    except InputError as error:
        obstacle, k = str(error), asked.largest_k
        if k < 2 or not request.data.X.size:
            return Deploy(obstacle=obstacle)
    liars = request.wanted
    if not liars:
        most = Guarantee(groups, k, 1, request.spec.floor).most_liars or 1
        liars = min(max(count_of(_USUAL_LIARS, request.n_rows), 2 * (found.count or 1)), round(_OF_THE_LIMIT * most))
    try:
        deploy = (_refitted if request.data.X.size else _repaired)(request, now.labels, k, liars)
    except InputError as error:
        return Deploy(obstacle=str(error))
    return deploy.model_copy(update={"obstacle": obstacle})


def _refitted(request: AuditRequest, now: Categories, k: int, liars: int) -> Deploy:
    X, floor, reading = request.data.X, request.spec.floor, request.reading
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        model = CertifiedKMeans(k, liars=liars, floor=floor, random_state=0).fit(X, sensitive_features=request.groups)
    before, after = kmeans_cost(X, now.codes), kmeans_cost(X, model.labels_)
    dropped = [*reading.drop, *([] if reading.clusters is None or reading.features else [reading.clusters])]
    flags = ["-k", k, "--clusterer", model.name, "--liars", liars, "--floor", floor, *_FILES]
    return Deploy(
        action="replace",
        clusterer=model.name,
        k=k,
        liars=liars,
        balance=metrics.balance(model.labels_, sensitive_features=request.groups),
        extra_cost=after / before - 1 if before else None,
        extra_cost_over_kmeans=model.extra_cost_ if math.isfinite(model.extra_cost_) else None,
        moved=int(np.count_nonzero(np.not_equal(*matched(now.codes, model.labels_)))),
        command=request.command("cluster", *flags, clusters=None, drop=dropped),
    )


def _repaired(request: AuditRequest, now: Categories, k: int, liars: int) -> Deploy:
    floor = request.spec.floor
    labels, groups = request.clustered(now)
    fixed = repair(labels, sensitive_features=groups, floor=floor, liars=liars)
    return Deploy(
        action="repair",
        k=k,
        liars=liars,
        balance=metrics.balance(fixed.labels, sensitive_features=groups),
        moved=len(fixed.moves),
        command=request.command("repair", "--liars", liars, "--floor", floor, "--out", "moves.csv"),
    )
