"""The fewest moves that make an existing segmentation fair."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rfc import checks
from rfc._util.errors import InputError, Refusal
from rfc._util.threads import limit_threads
from rfc.checks import Categories, Groups, MatrixLike
from rfc.clustering import BlindKMeans
from rfc.clustering.assignment.exact import Program
from rfc.clustering.assignment.rounding import round_counts
from rfc.clustering.base import check_size
from rfc.clustering.geometry import cluster_means, squared_distances, unit_of
from rfc.clustering.quotas.guarantee import Guarantee
from rfc.clustering.quotas.tables import with_counts
from rfc.spec import FLOOR
from rfc.spec.values import BalanceFloor, Liars, checked, count_of


@dataclass(frozen=True, eq=False)
class Repair:
    """What `repair` found.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        Every row's segment afterwards, under the segments' own names.
    moves : DataFrame
        A row for each person who moves, nearest first: `row`, `group`, `from`, `to`, and `further`, which is how much
        greater their squared distance from their segment's mean becomes.
    fewest : bool
        Whether it is proven that no fewer moves would do.
    model : BlindKMeans or None
        With `blind`, the fitted model that gives these labels, and places new people.
    """

    labels: np.ndarray
    moves: pd.DataFrame
    fewest: bool
    model: BlindKMeans | None = None


def repair(
    labels: ArrayLike,
    X: MatrixLike = None,
    *,
    sensitive_features: Groups,
    floor: float = FLOOR,
    liars: float = 0,
    blind: bool = False,
) -> Repair:
    """Make segments fair by moving as few people as possible.

    Those who move are nearest to their new segment. No segment is emptied. Rows that are noise, such as DBSCAN's -1,
    are in no segment: they stay as they are, and the balance is that of the others.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Each row's segment.
    X : array-like of shape (n_rows, n_features), default=None
        The features.
    sensitive_features : array-like of shape (n_rows,)
        Each row's reported group.
    floor : float, default=0.8
        The least balance.
    liars : int or float, default=0
        The floor holds even if this count, or below 1 this share, of the reports is false.
    blind : bool, default=False
        Move people only by a rule that never looks at their group, and that can place new people. That takes more
        moves, and needs X.

    Returns
    -------
    Repair

    Examples
    --------
    >>> fixed = repair(list("aaaabbbb"), sensitive_features=list("fffmmmmf"), floor=1)
    >>> fixed.moves[["group", "from", "to"]].sort_values("group").values.tolist()
    [['f', 'a', 'b'], ['m', 'b', 'a']]
    """
    checks.aligned(labels=labels, X=X, sensitive_features=sensitive_features)
    given = checks.categories(labels, "labels")
    n_rows = len(given.codes)
    groups = checks.groups(sensitive_features, n_rows)
    survived = count_of(checked(Liars, liars, "liars"), groups.table_rows)
    if blind and X is None:
        raise InputError("a rule for new people needs features, and there are none")
    features = np.zeros((n_rows, 1)) if X is None else checks.features(X)
    if len(features) != n_rows:
        raise InputError(f"unequal lengths: labels has {n_rows:,} values for {len(features):,} rows")
    rows = np.flatnonzero(~is_noise(given))
    segments = given[rows]
    if len(rows) < n_rows:
        features, groups = features[rows], _among_segments(groups, rows)
    before, k, model = segments.codes, len(segments.names), None
    check_size(k, groups)
    wanted = Guarantee(groups, k, survived, checked(BalanceFloor, floor))
    with limit_threads():
        further = squared_distances(features, cluster_means(features, before))
        further -= np.take_along_axis(further, before[:, None], 1)
        if blind:
            model = BlindKMeans(k, liars=survived, floor=floor, init=segments.values, random_state=0)
            model.fit(X.iloc[rows] if isinstance(X, pd.DataFrame) else features, sensitive_features=groups)
            after = model.rule_.place(features)
            fewest = np.array_equal(after, before)
        elif wanted.kept_by(before):
            after, fewest = before, True
        else:
            after, fewest = _moved(wanted, before, further)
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
    nearest_first = pd.DataFrame(moves).sort_values("further", kind="stable", ignore_index=True)
    return Repair(repaired, nearest_first, fewest, model)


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
    costs = (before[:, None] != np.arange(wanted.k)) + further / (4 * wanted.k * unit_of(np.abs(further).max()))
    codes, unpriced = wanted.kinds.codes, np.zeros((len(wanted.kinds.names), wanted.k))
    flow = Program(costs, 1.0, codes, None, wanted.constraints, before, floors=wanted.floors).feasible(100, unpriced)
    start, fractional = round_counts(flow, costs, codes)
    table, fewest = wanted.tables.fewest_moves(wanted.table_of(before, wanted.k), fractional)
    table = wanted.witness if table is None else table
    assert table is not None
    return wanted.verified(with_counts(costs, 1.0, codes, table, start, flow.prices)), fewest
