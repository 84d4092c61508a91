"""The fewest moves that make an existing segmentation fair."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc.checks import Groups, MatrixLike
from rfc.clustering.assignment.exact import Program
from rfc.clustering.assignment.rounding import round_counts
from rfc.clustering.base import check_size
from rfc.clustering.geometry import cluster_means, squared_distances
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.clustering.quotas.tables import with_counts
from rfc.errors import InputError
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Liars, checked, count_of
from rfc.threads import limit_threads


@dataclass(frozen=True, eq=False)
class Repair:
    """What `repair` found.

    Attributes:
        labels: Every row's segment afterwards, under the segments' own names.
        moves: A row for each person who moves, nearest first: `row`, `group`, `from`, `to`, and `further`, which is how
            much greater their squared distance from their segment's mean becomes.
        fewest: Whether it is proven that no fewer moves would do.
    """

    labels: np.ndarray
    moves: pd.DataFrame
    fewest: bool


def repair(
    labels: ArrayLike, X: MatrixLike = None, *, sensitive_features: Groups, floor: float = FLOOR, liars: float = 0
) -> Repair:
    """Move as few people as possible, so that the balance is at least `floor` even if `liars` reports are false.

    Those who move are nearest to their new segment in the features X. No segment is emptied.

    >>> fixed = repair(list("aaaabbbb"), sensitive_features=list("fffmmmmf"), floor=1)
    >>> fixed.moves[["group", "from", "to"]].sort_values("group").values.tolist()
    [['f', 'a', 'b'], ['m', 'b', 'a']]
    """
    checks.aligned(labels=labels, X=X, sensitive_features=sensitive_features)
    segments = checks.categories(labels, "labels")
    before, k, n_rows = segments.codes, len(segments.names), len(segments.codes)
    groups = checks.groups(sensitive_features, n_rows)
    check_size(k, groups)
    survived = count_of(checked(Liars, liars, "liars"), groups.table_rows)
    wanted = Guarantee(groups, k, survived, checked(BalanceFloor, floor))
    if len(X := np.zeros((n_rows, 1)) if X is None else checks.features(X)) != n_rows:
        raise InputError(f"unequal lengths: labels has {n_rows:,} values for {len(X):,} rows")
    with limit_threads():
        further = squared_distances(X, cluster_means(X, before))
        further -= np.take_along_axis(further, before[:, None], 1)
        after, fewest = (before, True) if wanted.kept_by(before) else _moved(wanted, before, further)
    rows = np.flatnonzero(after != before)
    moves = {
        "row": rows,
        "group": groups.values[rows],
        "from": segments.values[rows],
        "to": segments.names[after[rows]],
    }
    listed = pd.DataFrame(moves | {"further": further[rows, after[rows]]})
    return Repair(segments.names[after], listed.sort_values("further", kind="stable", ignore_index=True), fewest)


def _moved(wanted: Guarantee, before: np.ndarray, further: np.ndarray) -> tuple[np.ndarray, bool]:
    wanted.require()
    # A move costs 1, and the distances along a whole chain of moves less than that.
    costs = (before[:, None] != np.arange(wanted.k)) + further / (4 * wanted.k * (np.abs(further).max() or 1))
    codes, unpriced = wanted.kinds.codes, np.zeros((len(wanted.kinds.names), wanted.k))
    flow = Program(costs, 1.0, codes, None, wanted.constraints, before, floors=wanted.floors).feasible(100, unpriced)
    start, fractional = round_counts(flow, costs, codes)
    table, fewest = wanted.tables.fewest_moves(wanted.table_of(before, wanted.k), fractional)
    table = wanted.witness if table is None else table
    assert table is not None
    return wanted.verified(with_counts(costs, 1.0, codes, table, start, flow.prices)), fewest
