"""Which of a table's columns have a role, and which of its rows are people to cluster."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
import pyarrow.compute as pc

from rfc._util.errors import InputError
from rfc.datasets.cells.amounts import Amounts, usual_mark
from rfc.datasets.cells.column import TableColumn, columns_of
from rfc.datasets.cells.figures import Mark
from rfc.datasets.cells.levels import levels_of
from rfc.datasets.cells.text import as_numpy
from rfc.datasets.schema import Cut, Schema
from rfc.datasets.schema.notations import Hints
from rfc.datasets.table import RawTable, fold, listing
from rfc.datasets.totals import check_second_header, check_totals
from rfc.spec import DataSpec

_LONGEST_NAME = 1_000  # bytes
GroupColumns = dict[str, list[float] | None]  # each with its cut points, if it is cut


class Roles(NamedTuple):
    label: str | None
    clusters: str | None
    predictions: str | None
    train: str | None


@dataclass(frozen=True, eq=False)
class People:
    """The rows that are `kept`, as a `table` and as `columns`. Every name is spelt as this table spells it.

    Attributes
    ----------
    amounts
        The same columns, tried as numbers.
    features
        The columns that a saved schema needs, in its order, or else the candidates.
    groups
        The protected columns, in a saved schema's order.
    all_clusters
        As in `Dataset`.
    """

    table: RawTable
    columns: dict[str, TableColumn]
    amounts: dict[str, Amounts]
    kept: np.ndarray
    features: list[str]
    groups: GroupColumns
    roles: Roles
    hints: Hints
    missing: tuple[str, ...] | None
    keep_missing: bool
    all_clusters: np.ndarray | None


def find_people(table: RawTable, spec: DataSpec, saved: Schema | None = None, with_groups: bool = True) -> People:
    """The options add to those of the `saved` schema. Unless it is `with_groups`, no column is a protected one."""
    table = replace(table, notice=list(table.notice))
    groups = _group_columns(table, spec, saved) if with_groups else {}
    named = (spec.label, spec.clusters, spec.predictions, spec.train)
    roles = Roles(*(None if name is None else table.find(name) for name in named))
    roles = roles._replace(label=roles.label or table.label)
    reserved = [*groups, *filter(None, roles)]
    features = _saved_columns(table, saved) if saved else _candidates(table, spec, reserved)

    before = saved or Schema(())
    missing = before.missing if spec.missing is None else tuple(map(str, spec.missing))
    keep_missing = spec.keep_missing or (before.keep_missing and not spec.drop_missing)
    columns, amounts = _columns(table, [*reserved, *features], missing)
    gaps = {name: ~columns[name].present for name in filter(None, roles)}
    if not keep_missing:
        gaps |= {name: amounts[name].gaps if cut else ~columns[name].present for name, cut in groups.items()}
    kept = _complete_rows(table, gaps, spec.drop_missing, groups)
    all_clusters = None
    if not kept.all():
        all_clusters = levels_of(columns[roles.clusters])[0] if roles.clusters else None
        table = replace(table, frame=table.frame[kept], matrix=None if table.matrix is None else table.matrix[kept])
        columns, amounts = _columns(table, columns, missing)
    for name in reserved:
        _check_lengths(columns[name])
    first_group = next(iter(groups), None)
    check_totals(amounts, first_group, roles.clusters)
    if amounts:
        check_second_header(amounts, next(iter(amounts)))
    hints = Hints(cast(Mark | None, spec.decimal), usual_mark(table.decimal, amounts.values()))
    return People(table, columns, amounts, kept, features, groups, roles, hints, missing, keep_missing, all_clusters)


def _columns(
    table: RawTable, names: Iterable[str], missing: Iterable[str] | None
) -> tuple[dict[str, TableColumn], dict[str, Amounts]]:
    columns = columns_of(table, names, missing)
    return columns, {name: Amounts(column) for name, column in columns.items()}


def _check_lengths(column: TableColumn) -> None:
    """In an array of names, every row takes the room of the longest."""
    long = as_numpy(pc.binary_length(column.keys.array)) > _LONGEST_NAME
    if long.any():
        raise InputError(f"{column.quote(long)}, which is over {_LONGEST_NAME:,} bytes and so no group, class or score")


def _group_columns(table: RawTable, spec: DataSpec, saved: Schema | None) -> GroupColumns:
    named: GroupColumns = dict.fromkeys(table.find_all(spec.group))
    named |= {table.find(name): _cut_points(name, points) for name, points in (spec.cut or {}).items()}
    if saved and saved.groups:
        return _as_saved(table, named, saved)
    if not (named or table.group):
        if table.matrix is not None:
            held = listing(["X", *table.frame.columns, *table.unread])
            raise InputError(f"{table.name} needs the array s (groups), or one that --group names, but holds {held}")
        raise InputError(f"name the protected column with --group; {table.name} has {listing(table.frame.columns, 20)}")
    return named if named else dict.fromkeys(table.group)


def _as_saved(table: RawTable, named: GroupColumns, saved: Schema) -> GroupColumns:
    """They are found by their names, in whatever order the user gave them. One may have been renamed."""
    known, given = set(map(fold, saved.group_columns)), set(map(fold, named))
    renamed = [name for name in named if fold(name) not in known]
    if named and (len(named) != len(known) or len(renamed) > 1):
        advice = "; only one may have a new name, or they could be mixed up" if len(named) == len(known) else ""
        raise InputError(
            f"the model's groups come from {listing(saved.group_columns)}, not {listing([*named])}{advice}"
        )
    found: GroupColumns = {}
    for name, group in zip(saved.group_columns, saved.groups, strict=True):
        here = renamed[0] if renamed and fold(name) not in given else table.find(name)
        found[here] = list(group.points) if isinstance(group, Cut) else None
        if named.get(here) not in (None, found[here]):
            raise InputError(f"a saved model fixes the groups, so it takes no other --cut of {here!r}")
    return found


def _cut_points(name: str, points: object) -> list[float]:
    listed = points if isinstance(points, Iterable) and not isinstance(points, str) else str(points).split(",")
    try:
        numbers = sorted({float(point) for point in listed})
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError(f"the cut points of {name!r} must be numbers such as 25,65, not {points!r}")
    return numbers


def _saved_columns(table: RawTable, saved: Schema) -> list[str]:
    if saved.ready_made != (table.matrix is not None):
        kind = "ready-made features, as in an .npz file" if saved.ready_made else "the columns of a table"
        raise InputError(f"the model was fitted on {kind}, unlike {table.name}")
    return [] if saved.ready_made else [table.find(feature.column) for feature in saved.features]


def _candidates(table: RawTable, spec: DataSpec, reserved: list[str]) -> list[str]:
    """In the table's order."""
    chosen, dropped = table.find_all(spec.features), table.find_all(spec.drop)
    if table.matrix is not None:
        if chosen or dropped or spec.categorical:
            raise InputError(f"{table.name} has ready-made features, so there are no columns to choose or drop")
        return []
    taken = {*reserved, *([] if spec.id is None else [table.find(spec.id)])}
    for name in chosen:
        if name in taken:
            raise InputError(
                f"{name!r} cannot be a feature: it is a group, label, cluster, prediction or identifier column"
            )
    if dropped:
        table.notice.append(f"left out as asked: {listing(dropped, 30)}")
    excluded = {*taken, *dropped}
    return [name for name in table.frame.columns if name not in excluded and (not chosen or name in chosen)]


def _complete_rows(table: RawTable, gaps: Mapping[str, np.ndarray], drop: bool, groups: GroupColumns) -> np.ndarray:
    kept = np.ones(len(table.frame), bool)
    for name, lacking in gaps.items():
        if lacking.any() and (not drop or lacking.all()):
            keeping = "--keep-missing gives them a cluster, " if name in groups else ""
            raise InputError(
                f"column {name!r} is missing in {lacking.sum():,} of {len(lacking):,} rows, first in {table.row_word} "
                f"{table.frame.index[lacking.argmax()]}; --drop-missing drops them, {keeping}and --missing says what "
                "counts as such"
            )
        dropped = np.count_nonzero(lacking & kept)
        if dropped:
            table.notice.append(f"dropped {dropped:,} row(s) where {listing([name])} is missing")
        kept &= ~lacking
    if not kept.any():
        raise InputError(f"no row has all of {listing(list(gaps))}")
    return kept
