"""From a table to a `Dataset`: by a schema that is inferred from it, or by a saved one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.checks import Attribute, Categories, combined
from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.levels import levels_of
from rfc.datasets.dataset import Dataset
from rfc.datasets.schema import Schema
from rfc.datasets.schema.applying import Applied, apply
from rfc.datasets.schema.groups import about_groups, groups_of
from rfc.datasets.schema.inferring import MAX_LEVELS, infer, infer_groups
from rfc.datasets.schema.people import People, find_people
from rfc.datasets.table import RawTable, listing
from rfc.spec import DataSpec

_MOST_CHANGES = 5
Recognise = Callable[[Categories], Categories]


def by_its_own_schema(table: RawTable, spec: DataSpec, with_groups: bool = True) -> Dataset:
    people = find_people(table, spec, with_groups=with_groups)
    schema, notice = infer(people, spec)
    if not schema.features and people.roles.clusters is None:
        raise InputError(f"{table.name} has no usable feature; choose some with --features. {'; '.join(notice)}")
    applied = apply(schema, people)
    return _dataset(table, spec, applied, _groups(applied, schema.merge_small), notice)


def by_saved_schema(
    table: RawTable, spec: DataSpec, schema: Schema, recognise: Recognise | None, accept_drift: bool
) -> Dataset:
    """`recognise` names and merges the reported groups as the fit did. Without it, no group is read."""
    people = find_people(table, spec, schema, with_groups=recognise is not None)
    if not (schema.groups and people.groups):  # it was saved without its table, or there are none to read
        schema = replace(schema, groups=infer_groups(people))
    applied = apply(replace(schema, keep_missing=people.keep_missing, missing=people.missing), people)
    changes = applied.changes()
    if changes and not accept_drift:
        raise InputError(
            f"{table.name} is far from the table that the model was fitted on: {_first(changes)}. Check the "
            "units, the decimal mark and the spellings. If the change is real, say --accept-drift"
        )
    surprises = applied.surprises()
    if changes:
        surprises.append(f"far from the fit, as accepted: {_first(changes)}")
    groups = _groups(applied, merge_small=0)
    dataset = _dataset(table, spec, applied, groups if recognise is None else recognise(groups), surprises)
    return replace(dataset, surprises=tuple(surprises))


def _first(changes: list[str]) -> str:
    further = [f"and so in {len(changes) - _MOST_CHANGES:,} more"] if len(changes) > _MOST_CHANGES else []
    return "; ".join([*changes[:_MOST_CHANGES], *further])


def _groups(applied: Applied, merge_small: int) -> Categories:
    if not applied.people.groups:
        return combined([Attribute("", np.full(len(applied.people.table.frame), -1), np.array([], str))])
    return groups_of(applied.people, applied.schema, {each.name: each.values for each in applied.cuts}, merge_small)


def _dataset(table: RawTable, spec: DataSpec, applied: Applied, groups: Categories, about: list[str]) -> Dataset:
    people, X = applied.people, applied.matrix()
    roles, kept = people.roles, people.kept
    classes, clusters, train = (
        _values(people.columns[name]) if name else None for name in (roles.label, roles.clusters, roles.train)
    )
    ids = None if spec.id is None else _identifiers(table.frame[table.find(spec.id)])
    n_classes = 0 if classes is None else len(pd.unique(classes))
    notice = [f"{table.name}: {len(X):,} rows, {X.shape[1]:,} features", *people.table.notice]
    if people.groups:
        notice += about_groups(groups, list(people.groups))
    if roles.label:
        notice.append(f"classes from {listing([roles.label])}: {n_classes:,}")
    return Dataset(
        name=table.name,
        X=X,
        groups=groups.values,
        protected=groups if groups.attributes or groups.dropped else None,
        schema=applied.summarised(),
        labels=classes,
        positive=table.positive if roles.label == table.label else None,
        n_clusters=table.n_clusters or (n_classes if 0 < n_classes <= MAX_LEVELS else None),
        params=table.params,
        clusters=clusters,
        predictions=_scores(people, roles.predictions) if roles.predictions else None,
        train=train,
        ids=None if ids is None else ids[kept],
        kept=None if kept.all() else kept,
        dropped_ids=None if ids is None or kept.all() else ids[~kept],
        all_clusters=people.all_clusters,
        feature_names=() if applied.schema.ready_made else tuple(applied.schema.names),
        notice=(*notice, *about),
    )


def _values(column: TableColumn) -> np.ndarray:
    codes, names = levels_of(column)
    return (names.astype(str) if names.dtype == object else names)[codes]


def _scores(people: People, name: str) -> np.ndarray:
    """Predictions may be thresholded, so they are numbers however they are written."""
    values, amounts = _values(people.columns[name]), people.amounts[name]
    if values.dtype.kind == "U" and amounts.are_numbers:
        return amounts.read(amounts.decimal(*people.hints))
    return values


def _identifiers(cells: pd.Series) -> np.ndarray:
    """As given: whole numbers where they are typed so, and otherwise text."""
    if pd.api.types.is_integer_dtype(cells) and cells.notna().all():
        return cells.to_numpy()
    if cells.dtype == "str":
        return cells.fillna("").str.strip().to_numpy(object)
    return cells.astype(object).where(cells.notna(), "").map(str).to_numpy(object)
