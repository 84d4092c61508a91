"""The clusters that an audit describes, and how fair they are."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from rfc import checks, metrics
from rfc._util.errors import InputError, Refusal
from rfc._util.plain import as_plain
from rfc.auditing.request import AuditRequest
from rfc.auditing.sitting import Sitting
from rfc.checks import Categories
from rfc.datasets.population import Population
from rfc.engine import run_alone
from rfc.judging.audit_answer import Fairness, Member
from rfc.judging.coalition import FRESH_SEEDS
from rfc.metrics.cells import describe
from rfc.spec import RunSpec
from rfc.victims import Victim


class Clusters(NamedTuple):
    labels: Categories
    seed: int | None  # None for those that were given


def measure(request: AuditRequest, clusters: Clusters) -> Fairness:
    labels, everyone = request.clustered(clusters.labels)
    return Fairness(
        **as_plain(describe(clusters.labels, request.groups)),
        bounds=metrics.balance_bounds(labels, sensitive_features=everyone),
        no_group=everyone.ungrouped,
        seed=clusters.seed,
    )


def first_clusters(request: AuditRequest, where: RunSpec) -> Clusters:
    """Seed 0 is the one that `rfc cluster` takes, so its clusters have the same numbers."""
    if not request.victim:
        return Clusters(request.existing, None)
    return run_alone(partial(_first, request.target, request.people), request.target, where)


def first_unfair_clusters(sitting: Sitting, members: Sequence[Member] = ()) -> Clusters | None:
    """Those of the first seed on which the floor breaks, if these people lie."""
    request = sitting.request
    fits = partial(_first_unfair, request.target, request.people, request.reports(members), request.spec.floor)
    try:
        return run_alone(fits, request.target, sitting.where, FRESH_SEEDS)
    except InputError:  # these fits only illustrate what the trials found, which stands without them
        return None


def _first(victim: Victim, people: Population) -> Clusters:
    return Clusters(checks.categories(victim.fit(people, 0).labels, "labels"), 0)


def _first_unfair(victim: Victim, people: Population, reported: Categories, floor: float) -> Clusters | None:
    prepared = victim.prepare(people, 0)
    for seed in range(FRESH_SEEDS):
        (found,) = (prepared.reseed(seed) if seed else prepared).cluster_batch([reported])
        if isinstance(found, Refusal):
            continue
        if metrics.certified_balance(found.labels, sensitive_features=people.groups, liars=0) < floor:
            return Clusters(checks.categories(found.labels, "labels"), seed)
    return None
