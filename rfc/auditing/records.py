"""What the clusters' own counts say, with no refit: the false records that they survive, and for which group."""

import numpy as np

from rfc._util.errors import Refusal
from rfc._util.plain import as_plain
from rfc.auditing.fairness import Clusters
from rfc.auditing.request import AuditRequest
from rfc.checks import Categories, categories
from rfc.checks.merging import merged
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.judging.audit import by_chance, is_unfair
from rfc.judging.audit_answer import Fairness, GroupLimit, Liars, Limits, Merge
from rfc.metrics.cells import mixes
from rfc.metrics.certificate import Cells, cells_of, most_liars, most_liars_by_group

MOST_LIARS = 0.3  # the share of the rows up to which they are sought
_MOST_MERGES = 3


def measure(request: AuditRequest, now: Clusters, fair: Fairness) -> Liars:
    """For clusters that lies cannot steer, or whose method is unknown. Only the first kind gets a guarantee."""
    floor = request.spec.floor
    if is_unfair(fair, floor) and not by_chance(fair):
        return Liars(count=0, sought_up_to=MOST_LIARS)
    labels, everyone = request.clustered(now.labels)
    survived = most_liars(labels, request.probable or everyone, floor, "everyone", request.survey.weights)
    guaranteed = survived if request.is_blind and survived else None
    return Liars(wrong_records=survived, guaranteed=guaranteed, sought_up_to=MOST_LIARS)


def limits(request: AuditRequest, now: Clusters) -> Limits | None:
    """None for two groups, whose shares of a cluster mirror each other."""
    labels, everyone = request.clustered(now.labels)
    known, weights, floor = request.probable or everyone, request.survey.weights, request.spec.floor
    found = [each for each in mixes(categories(labels, "labels"), known, weights) if len(each.groups) > 1]
    if sum(len(each.groups) for each in found) <= 2:
        return None
    mass = np.ones(len(labels)) if weights is None else weights
    groups = []
    for mix, cells in zip(found, cells_of(labels, known, weights=weights), strict=True):
        as_they_are, at_best = (most_liars_by_group(each, floor, mass) for each in (cells, _evened(cells)))
        groups += [
            GroupLimit(
                attribute=mix.attribute or None,
                group=as_plain(mix.groups[at]),
                people=round(mix.people[:, at].sum()),
                wrong_records=as_they_are[at],
                at_best=at_best[at],
            )
            for at in range(len(mix.groups))
        ]
    groups.sort(key=lambda each: (each.at_best or 0, each.people))
    merges = _merges(everyone, max(len(now.labels.names), 2), floor) if request.counts_people else []
    return Limits(groups=groups, merges=merges)


def _evened(cells: Cells) -> Cells:
    """As many clusters, all of one size and one mix."""
    k = len(cells.sizes)
    return Cells(np.tile(cells.held.mean(axis=0), (k, 1)), np.full(k, cells.sizes.mean()))


def _merges(groups: Categories, k: int, floor: float) -> list[Merge]:
    """The first few ways to merge that each allow more liars. Each bar lies far from any group's size."""
    sizes = np.unique(np.concatenate([np.bincount(each.levels[each.levels >= 0]) for each in groups.reports]))
    best, merges = Guarantee(groups, k, 1, floor).most_liars or 0, []
    for least in np.ceil((sizes[:-1] + sizes[1:]) / 2).astype(int).tolist():
        try:
            fewer = merged(groups.reports, least)
        except Refusal:
            break
        if min(len(each.names) for each in fewer.each) < 2:
            break
        if Guarantee(fewer, k, 2 * best + 1, floor).witness is None:  # it must at least double the liars
            continue
        best = Guarantee(fewer, k, 1, floor).most_liars or 0
        merges.append(Merge(merge_small=least, groups=sum(len(each.names) for each in fewer.each), liars=best))
        if len(merges) == _MOST_MERGES:
            break
    return merges
