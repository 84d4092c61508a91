"""The fewest moves that make an existing segmentation fair."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError, Refusal
from rfc._util.threads import limit_threads
from rfc.checks import Categories, Groups, MatrixLike
from rfc.clustering.assignment.exact import Program
from rfc.clustering.assignment.rounding import round_counts
from rfc.clustering.base import check_size
from rfc.clustering.geometry import cluster_means, squared_distances
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.clustering.quotas.tables import with_counts
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Liars, checked, count_of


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

    Those who move are nearest to their new segment in the features X. No segment is emptied. Rows that are
    noise, such as DBSCAN's -1, are in no segment: they stay as they are, and the balance is that of the others.

    >>> fixed = repair(list("aaaabbbb"), sensitive_features=list("fffmmmmf"), floor=1)
    >>> fixed.moves[["group", "from", "to"]].sort_values("group").values.tolist()
    [['f', 'a', 'b'], ['m', 'b', 'a']]
    """
    checks.aligned(labels=labels, X=X, sensitive_features=sensitive_features)
    given = checks.categories(labels, "labels")
    n_rows = len(given.codes)
    groups = checks.groups(sensitive_features, n_rows)
    survived = count_of(checked(Liars, liars, "liars"), groups.table_rows)
    X = np.zeros((n_rows, 1)) if X is None else checks.features(X)
    if len(X) != n_rows:
        raise InputError(f"unequal lengths: labels has {n_rows:,} values for {len(X):,} rows")
    rows = np.flatnonzero(~is_noise(given))
    segments = given[rows]
    if len(rows) < n_rows:
        X, groups = X[rows], _among_segments(groups, rows)
    before, k = segments.codes, len(segments.names)
    check_size(k, groups)
    wanted = Guarantee(groups, k, survived, checked(BalanceFloor, floor))
    with limit_threads():
        further = squared_distances(X, cluster_means(X, before))
        further -= np.take_along_axis(further, before[:, None], 1)
        after, fewest = (before, True) if wanted.kept_by(before) else _moved(wanted, before, further)
    moving = np.flatnonzero(after != before)
    moves = {
        "row": rows[moving],
        "group": groups.values[moving],
        "from": segments.values[moving],
        "to": segments.names[after[moving]],
        "further": further[moving, after[moving]],
    }
    repaired = given.values
    repaired[rows] = segments.names[after]
    return Repair(repaired, pd.DataFrame(moves).sort_values("further", kind="stable", ignore_index=True), fewest)


def is_noise(segments: Categories) -> np.ndarray:
    """Marks the rows that are in no segment. DBSCAN and HDBSCAN number their clusters from 0, and those rows below."""
    names = [str(name).strip().lower().removesuffix(".0") for name in segments.names.tolist()]
    numbered = "0" in names or names == ["-1"]
    return np.array([name == "noise" or (numbered and name in ("-1", "-2", "-3")) for name in names])[segments.codes]


def _among_segments(groups: Categories, rows: np.ndarray) -> Categories:
    if not len(rows):
        raise InputError("every row is noise, so there are no segments to repair")
    among = groups[rows]
    for ours, everyones in zip(among.each, groups.each, strict=True):
        absent = [name for name in everyones.labels if name not in ours.labels]
        if absent:
            raise Refusal(f"everyone of the group {absent[0]!r} is noise, so no moves between segments make them fair")
    return among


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
