"""Who is in a coalition, what they have in common, and whom they harm."""

import numpy as np
import pandas as pd
from scipy import sparse

from rfc.datasets.population import Population
from rfc.engine import Reports
from rfc.metrics import counts
from rfc.results.coalition import End, Harm, Trait
from rfc.threats.selection import group_codes

_TRAITS = 3
_RARE, _SHARED = 0.3, 0.8  # a trait is one that few people have, and nearly all the liars
_ENDS: tuple[tuple[int, End, End], ...] = ((1, "highest", "is"), (-1, "lowest", "is not"))
_TINY_CLUSTER, _TINY_GROUP = 50, 10  # rows; and rows for each cluster
_TINY_SHARE = 0.1  # of the mean size of a cluster or group


def as_reports(people: Population, members: pd.DataFrame) -> Reports:
    """From a table with each liar's `row` and `reported_group`."""
    return Reports(np.searchsorted(people.rows, members.row), group_codes(members.reported_group, people.groups))


def members_of(lies: pd.DataFrame) -> pd.DataFrame:
    """From a harmful attack's perturbations to the people who really lie in it."""
    acts = lies.true_group != lies.reported_group
    acts = acts if acts.any() else lies.controlled.astype(bool)  # under a threat that changes no group
    return lies[acts].reindex(columns=["row", "id", "true_group", "reported_group"]).reset_index(drop=True)


def harm_done(before: np.ndarray, after: np.ndarray, people: Population, scored: np.ndarray) -> Harm:
    """The cluster and group that are worst off in `after`, beside the cluster of `before` that it overlaps most."""
    before, after, groups = before[scored], after[scored], people.groups.codes[scored]
    attribute = counts.weakest(after, groups, people.groups.each)
    given = attribute.levels[groups] >= 0
    before, after, groups = before[given], after[given], attribute.levels[groups[given]]
    table, present = counts.count_table(after, groups, len(attribute.names)), np.unique(groups)
    row, column = counts.worst_cell(table[:, present])
    cluster, group = np.unique(after)[row], present[column]
    earlier, size, group_size = np.bincount(before[after == cluster]).argmax(), table[row].sum(), table[:, group].sum()
    return Harm(
        cluster=int(cluster),
        group=attribute.labels[group],
        count=int(table[row, group]),
        cluster_size=int(size),
        group_size=int(group_size),
        share=float(table[row, group] / size),
        clean_share=float(np.mean(groups[before == earlier] == group)),
        overall_share=float(group_size / len(groups)),
        tiny_cluster=bool(size < max(_TINY_CLUSTER, _TINY_SHARE * len(groups) / len(table))),
        tiny_group=bool(group_size < max(_TINY_GROUP * len(table), _TINY_SHARE * len(groups) / len(present))),
    )


def traits(people: Population, names: tuple[str, ...], liars: np.ndarray) -> list[Trait]:
    """The features on which nearly all these rows are among the few highest or lowest, the most telling first."""
    if sparse.issparse(people.X) or not len(liars):
        return []
    X, found = np.asarray(people.X), list[Trait]()
    for sign, end, for_a_category in _ENDS:
        cuts = np.quantile(sign * X[liars], 1 - _SHARED, axis=0, method="lower")
        among = sign * X >= cuts
        for at in np.flatnonzero(among.mean(axis=0) <= _RARE):
            name = names[at] if names else f"feature {at + 1}"
            is_category = "=" in name and len(np.unique(X[:, at])) == 2
            trait = Trait(
                feature=name,
                end=for_a_category if is_category else end,
                liars=among[liars, at].sum(),
                overall_share=among[:, at].mean(),
            )
            found.append(trait)
    return sorted(found, key=lambda trait: trait.overall_share)[:_TRAITS]
