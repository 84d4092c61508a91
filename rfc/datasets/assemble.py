"""From a table and its columns' roles to a `Dataset`."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rfc.checks import Categories
from rfc.datasets.dataset import Dataset
from rfc.datasets.encoding import Encoding, Feature, Numbers, scale_of
from rfc.datasets.features import MAX_LEVELS, build_features
from rfc.datasets.groups import build_groups, cut_points, levels_of
from rfc.datasets.table import RawTable, listing
from rfc.datasets.totals import check_totals
from rfc.datasets.values import Columns
from rfc.errors import InputError
from rfc.spec import DataSpec


def assemble(table: RawTable, spec: DataSpec, like: Encoding | None = None) -> Dataset:
    """With `like`, the features and groups are made as they were for another table."""
    cuts: dict[str, list[float] | None] = dict.fromkeys(table.find_all(spec.group))
    cuts |= {table.find(name): cut_points(name, points) for name, points in (spec.cut or {}).items()}
    cuts = cuts or {table.find(name): points for name, points in (like.groups if like else {}).items()}
    cuts = cuts or dict.fromkeys(table.group)
    if not cuts:
        raise InputError(f"name the protected column with --group; {table.name} has {listing(table.frame.columns, 20)}")
    label, clusters, predictions, train, identifier = (
        None if name is None else table.find(name)
        for name in (spec.label, spec.clusters, spec.predictions, spec.train, spec.id)
    )
    label = label or table.label
    roles = dict.fromkeys(name for name in (label, clusters, predictions, train) if name)
    encoding, required = _grouping(spec, cuts, like), roles | cuts
    reserved = [*required, *filter(None, [identifier])]
    names = _known_columns(table, like) if like else _feature_columns(table, spec, reserved)
    categorical = {*table.categorical, *table.find_all(spec.categorical)}
    ids = None if identifier is None else _identifiers(table.frame[identifier])

    table = replace(table, frame=table.frame[list(dict.fromkeys([*required, *names]))], notice=list(table.notice))
    numeric = [name for name, each in zip(names, encoding.features, strict=False) if isinstance(each, Numbers)]
    columns = Columns(table, encoding.decimal, encoding.missing, numeric)
    kept = _complete_rows(table, columns, roles if encoding.keep_missing else required, spec.drop_missing, cuts)
    all_clusters = None if clusters is None or kept.all() else columns[clusters].levels[0]
    if not kept.all():
        table = replace(table, frame=table.frame[kept], matrix=None if table.matrix is None else table.matrix[kept])
        columns = Columns(table, columns.decimal, encoding.missing, numeric)
    groups = replace(build_groups(columns, encoding, cuts), dropped=int(np.count_nonzero(~kept)))
    check_totals(columns, table.frame.columns, list(cuts), clusters)
    classes, found, trained = (None if name is None else _values(columns, name) for name in (label, clusters, train))
    predicted = None if predictions is None else _scores(columns, predictions)

    scaling = spec.scale or ("standard" if table.matrix is None else "none")
    features: list[Feature]
    if table.matrix is not None:
        scales = enumerate(zip(*(each.tolist() for each in scale_of(table.matrix, scaling)), strict=True))
        features = [*like.features] if like else [Numbers(str(at), *scale) for at, scale in scales]
        encoding = replace(encoding, features=tuple(features), ready_made=True)
        X, notice = encoding.of_matrix(table.matrix), list[str]()
    elif like:
        X, notice = like.of_columns(columns, names, len(groups.codes))
    else:
        chosen = names if spec.features else table.find_all(spec.categorical)
        X, features, notice = build_features(
            columns, names, len(groups.codes), chosen=chosen, categorical=categorical, scaling=scaling
        )
        encoding = replace(encoding, features=tuple(features))
    if not X.shape[1] and clusters is None:
        raise InputError(f"{table.name} has no usable feature; choose some with --features. {'; '.join(notice)}")

    n_classes = None if classes is None else len(pd.unique(classes))
    return Dataset(
        name=table.name,
        X=X,
        groups=groups.values,
        protected=groups if groups.attributes or groups.dropped else None,
        encoding=encoding,
        labels=classes,
        n_clusters=table.n_clusters or (n_classes if n_classes and n_classes <= MAX_LEVELS else None),
        params=table.params,
        clusters=found,
        predictions=predicted,
        train=trained,
        ids=None if ids is None else ids[kept],
        kept=None if kept.all() else kept,
        dropped_ids=None if ids is None or kept.all() else ids[~kept],
        all_clusters=all_clusters,
        feature_names=() if encoding.ready_made else tuple(encoding.names),
        notice=(
            f"{table.name}: {len(X):,} rows, {X.shape[1]:,} features",
            *table.notice,
            *_about_groups(groups, list(cuts)),
            *([f"classes from {listing([label])}: {n_classes:,}"] if label else []),
            *notice,
        ),
    )


def _grouping(spec: DataSpec, cuts: dict[str, list[float] | None], like: Encoding | None) -> Encoding:
    """The options add to those of `like`, and a group column may have another name now."""
    known = like or Encoding((), {})
    if known.groups and len(known.groups) != len(cuts):
        raise InputError(f"the model's groups come from {listing(list(known.groups))}, not from {listing(list(cuts))}")
    return replace(
        known,
        groups=dict(zip(known.groups or cuts, cuts.values(), strict=True)),
        separate=known.separate or spec.separate,
        merge_small=spec.merge_small or known.merge_small,
        keep_missing=spec.keep_missing or (known.keep_missing and not spec.drop_missing),
        decimal=spec.decimal or known.decimal,
        missing=known.missing if spec.missing is None else list(map(str, spec.missing)),
    )


def _about_groups(groups: Categories, columns: list[str]) -> Iterator[str]:
    for each in groups.each:
        sizes = groups.counts @ each.members
        named = [f"{name} ({size:,})" for name, size in zip(each.names, sizes, strict=True)]
        yield f"groups from {listing([each.name] if each.name else columns)}: {listing(named)}"
        if each.merged:
            yield f"merged as small groups: {listing(each.merged)}"
        if missing := len(groups.codes) - sizes.sum():
            yield f"kept {missing:,} row(s) that gave no group there"


def _known_columns(table: RawTable, like: Encoding) -> list[str]:
    if like.ready_made != (table.matrix is not None):
        kind = "ready-made features, as in an .npz file" if like.ready_made else "the columns of a table"
        raise InputError(f"the model was fitted on {kind}, unlike {table.name}")
    return [] if like.ready_made else [table.find(feature.column) for feature in like.features]


def _values(columns: Columns, name: str) -> np.ndarray:
    codes, names = columns[name].levels
    return (names.astype(str) if names.dtype == object else names)[codes]


def _scores(columns: Columns, name: str) -> np.ndarray:
    """Predictions that may be thresholded, so they are numbers however they are written."""
    values = _values(columns, name)
    numbers = columns[name].numbers(columns.decimal, strict=False) if values.dtype.kind == "U" else None
    return values if numbers is None else numbers


def _feature_columns(table: RawTable, spec: DataSpec, reserved: list[str]) -> list[str]:
    """The candidates for features, in the table's order."""
    chosen, dropped = table.find_all(spec.features), table.find_all(spec.drop)
    if table.matrix is not None:
        if chosen or dropped or spec.categorical:
            raise InputError(f"{table.name} has ready-made features, so there are no columns to choose or drop")
        return []
    if clash := [name for name in chosen if name in reserved]:
        raise InputError(
            f"{clash[0]!r} cannot be a feature: it is a group, label, cluster, prediction or identifier column"
        )
    if dropped:
        table.notice.append(f"left out as asked: {listing(dropped, 30)}")
    excluded = {*reserved, *dropped}
    return [name for name in table.frame.columns if name not in excluded and (not chosen or name in chosen)]


def _complete_rows(
    table: RawTable, columns: Columns, required: Mapping[str, list[float] | None], drop: bool, groups: Container[str]
) -> np.ndarray:
    kept = np.ones(len(table.frame), bool)
    for name, points in required.items():
        gaps = levels_of(columns, name, points)[0] < 0
        if gaps.any() and (not drop or gaps.all()):
            raise InputError(
                f"column {name!r} is missing in {gaps.sum():,} of {len(gaps):,} rows, first in {table.row_word} "
                f"{table.frame.index[gaps.argmax()]}; --drop-missing drops them, "
                f"{'--keep-missing gives them a cluster, ' * (name in groups)}and --missing says what counts as such"
            )
        if dropped := np.count_nonzero(gaps & kept):
            table.notice.append(f"dropped {dropped:,} row(s) where {listing([name])} is missing")
        kept &= ~gaps
    if not kept.any():
        raise InputError(f"no row has all of {listing(list(required))}")
    return kept


def _identifiers(cells: pd.Series) -> np.ndarray:
    """Exactly as given: whole numbers where they are typed so, and otherwise text."""
    if pd.api.types.is_integer_dtype(cells) and cells.notna().all():
        return cells.to_numpy()
    if cells.dtype == "str":
        return cells.fillna("").to_numpy(object)
    return cells.astype(object).where(cells.notna(), "").map(str).to_numpy(object)
