"""What to deploy instead. It is fitted here, so its guarantee and its cost are those that the command gives."""

import warnings
from typing import Any

import numpy as np

from rfc import metrics
from rfc._util.errors import ClusteringWarning, InputError
from rfc.auditing.request import AuditRequest
from rfc.checks import Categories
from rfc.clustering import CertifiedKMeans
from rfc.clustering.geometry import matched
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.deploy import repair
from rfc.metrics.costs import kmeans_cost
from rfc.spec.values import count_of

_USUAL_LIARS = 0.005
_OF_THE_LIMIT = 2 / 3  # near the limit, the cost rises steeply
_FILES = ["--out", "clusters.csv", "--save", "model.json"]
_KEYS = ["clusterer", "k", "liars", "balance", "extra_cost", "extra_cost_over_kmeans", "moved", "command", "obstacle"]


def keep(request: AuditRequest, guaranteed: int) -> dict[str, Any]:
    assert request.victim
    command = request.command("cluster", *request.model_flags(), *_FILES)
    found = {"clusterer": request.victim.name, "k": request.victim.n_clusters, "liars": guaranteed, "command": command}
    return {"action": "keep", **dict.fromkeys(_KEYS), **found}


def recommend(request: AuditRequest, now: Categories, found: int | None) -> dict[str, Any]:
    """`certified-kmeans`, or without features the fewest moves. If k clusters cannot keep the promise, fewer may."""
    k = (request.victim.n_clusters if request.victim else None) or max(len(now.names), 2)
    groups = request.groups if request.data.X.size else request.clustered(now)[1]
    asked = Guarantee(groups, k, request.wanted or 1, request.spec.floor)
    nothing: dict[str, Any] = {"action": None, **dict.fromkeys(_KEYS)}
    try:
        asked.require()
    except InputError as error:
        nothing["obstacle"] = str(error)
        if (k := asked.largest_k) < 2 or not request.data.X.size:
            return nothing
    liars = request.wanted
    if not liars:
        most = Guarantee(groups, k, 1, request.spec.floor).most_liars or 1
        liars = min(max(count_of(_USUAL_LIARS, request.n_rows), 2 * (found or 1)), round(_OF_THE_LIMIT * most))
    try:
        return (
            nothing
            | {"k": k, "liars": liars}
            | (_refitted if request.data.X.size else _repaired)(request, now, k, liars)
        )
    except InputError as error:
        return nothing | {"obstacle": str(error)}


def _refitted(request: AuditRequest, now: Categories, k: int, liars: int) -> dict[str, Any]:
    X, floor, reading = request.data.X, request.spec.floor, request.reading
    with warnings.catch_warnings(action="ignore", category=ClusteringWarning):
        model = CertifiedKMeans(k, liars=liars, floor=floor, random_state=0).fit(X, sensitive_features=request.groups)
    before, after = kmeans_cost(X, now.codes), kmeans_cost(X, model.labels_)
    dropped = [*reading.drop, *([] if reading.clusters is None or reading.features else [reading.clusters])]
    flags = ["-k", k, "--clusterer", model.name, "--liars", liars, "--floor", floor, *_FILES]
    return {
        "action": "replace", "clusterer": model.name,
        "balance": metrics.balance(model.labels_, sensitive_features=request.groups),
        "extra_cost": after / before - 1 if before else None, "extra_cost_over_kmeans": model.extra_cost_,
        "moved": np.count_nonzero(np.not_equal(*matched(now.codes, model.labels_))),
        "command": request.command("cluster", *flags, clusters=None, drop=dropped),
    }  # fmt: skip


def _repaired(request: AuditRequest, now: Categories, k: int, liars: int) -> dict[str, Any]:
    floor = request.spec.floor
    labels, groups = request.clustered(now)
    fixed = repair(labels, sensitive_features=groups, floor=floor, liars=liars)
    return {
        "action": "repair", "balance": metrics.balance(fixed.labels, sensitive_features=groups),
        "moved": len(fixed.moves),
        "command": request.command("repair", "--liars", liars, "--floor", floor, "--out", "moves.csv"),
    }  # fmt: skip
