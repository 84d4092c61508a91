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
from rfc.judging.audit import by_chance
from rfc.judging.audit_answer import Fairness, Member
from rfc.judging.coalition import FRESH_SEEDS
from rfc.metrics.bounds import balance_range
from rfc.metrics.cells import describe, mixes
from rfc.metrics.certificate import least_balance, most_liars
from rfc.metrics.chance import chance, people_to_settle
from rfc.spec import RunSpec
from rfc.victims import Victim
from rfc.victims.own import OwnVictim

_OPEN_SEEDS = 5


class Clusters(NamedTuple):
    labels: Categories
    seed: int | None  # None for those that were given, or made with the user's own seed


def measure(request: AuditRequest, clusters: Clusters) -> Fairness:
    """Chance is no excuse for a clusterer that is given the groups, since its mix is of its own making."""
    floor, weights, known = request.spec.floor, request.survey.weights, request.probable or request.groups
    labels, everyone = request.clustered(clusters.labels)
    fair = Fairness(
        **as_plain(describe(clusters.labels, known, weights)),
        bounds=balance_range(labels, request.probable or everyone, weights),
        no_group=(request.probable or everyone).ungrouped,
        weighted=weights is not None,
        probable=request.probable is not None,
        seed=clusters.seed,
    )
    if request.group_use.can_be_steered or fair.balance >= floor:
        return fair
    found = mixes(clusters.labels, known, weights)
    fair = fair.model_copy(update={"chance": chance(found, floor)})
    needed = people_to_settle(found, floor, request.n_rows) if by_chance(fair) else None
    return fair.model_copy(update={"people_to_settle": needed})


def first_clusters(request: AuditRequest, where: RunSpec) -> list[Clusters]:
    """The first are those of seed 0, which `rfc cluster` takes too, so that they have the same numbers.

    A method that never sees the groups is judged by its clusters alone, so they must be the user's: it keeps its own
    seeds. If it has left them open, it is fitted a few times.
    """
    if not request.victim:
        return [Clusters(request.existing, None)]
    victim, people = request.target, request.people
    if request.is_blind and isinstance(victim, OwnVictim) and victim.fixes_its_seeds:
        victim = victim.having(keeps_seeds=True)
        return [run_alone(partial(_fits, victim, people, [0]), victim, where)[0]._replace(seed=None)]
    seeds = range(_OPEN_SEEDS if request.is_blind else 1)
    return run_alone(partial(_fits, victim, people, seeds), victim, where, len(seeds))


def least_safe(request: AuditRequest, fits: list[Clusters]) -> Clusters:
    return fits[0] if len(fits) == 1 else min(fits, key=partial(_safety, request))


def _safety(request: AuditRequest, clusters: Clusters) -> tuple[int, float]:
    labels, known, weights = clusters.labels.codes, request.probable or request.groups, request.survey.weights
    survived = most_liars(labels, known, request.spec.floor, "everyone", weights)
    return -1 if survived is None else survived, least_balance(labels, known, 0, weights=weights)


def first_unfair_clusters(sitting: Sitting, members: Sequence[Member] = ()) -> Clusters | None:
    """Those of the first seed on which the floor breaks, if these people lie."""
    request = sitting.request
    fits = partial(_first_unfair, request.target, request.people, request.reports(members), request.spec.floor)
    try:
        return run_alone(fits, request.target, sitting.where, FRESH_SEEDS)
    except InputError:  # these fits only illustrate what the trials found, which stands without them
        return None


def _fits(victim: Victim, people: Population, seeds: Sequence[int]) -> list[Clusters]:
    """A user's clusters keep the names that were given to them, such as -1."""
    fits = {seed: victim.fit(people, seed) for seed in seeds}
    labels = {seed: fit.attributes.get("given_labels_", fit.labels) for seed, fit in fits.items()}
    return [Clusters(checks.categories(each, "labels"), seed) for seed, each in labels.items()]


def _first_unfair(victim: Victim, people: Population, reported: Categories, floor: float) -> Clusters | None:
    prepared = victim.prepare(people, 0)
    for seed in range(FRESH_SEEDS):
        (found,) = (prepared.reseed(seed) if seed else prepared).cluster_batch([reported])
        if isinstance(found, Refusal):
            continue
        if metrics.certified_balance(found.labels, sensitive_features=people.groups, liars=0) < floor:
            return Clusters(checks.categories(found.labels, "labels"), seed)
    return None
