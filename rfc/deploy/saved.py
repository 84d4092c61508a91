"""A fitted clusterer with the schema of its table."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rfc import checks
from rfc._util.errors import ClusteringWarning, InputError
from rfc._util.files import write_whole
from rfc.checks import Categories
from rfc.checks.merging import merged
from rfc.clustering import Clusterer, make
from rfc.clustering.blind import BlindKMeans, Rule
from rfc.clustering.certified import Guaranteed
from rfc.clustering.placing import PlacingClusterer, PlacingKMeans
from rfc.datasets import Dataset, read_table
from rfc.datasets.loading import Recognise, by_saved_schema
from rfc.datasets.named import is_named
from rfc.datasets.recognising import as_known, distinct
from rfc.datasets.schema import Numbers, Schema
from rfc.datasets.table import RawTable, fold
from rfc.deploy.model_file import Groups, ModelFile, SavedRule, read_model_file
from rfc.deploy.scorecard import scorecard
from rfc.deploy.sql import sql_expression
from rfc.spec import DataSpec


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What `load_model` gives.

    Its methods take any table that `rfc.datasets.load` does, and that function's options. They refuse a table that is
    far from the fitted one, unless `accept_drift` says that the change is real.

    Attributes
    ----------
    clusterer : estimator
        It has `predict` and `assign` for rows that are already encoded.
    schema : Schema
        How its table became features and groups.
    """

    clusterer: PlacingClusterer
    schema: Schema

    @property
    def is_blind(self) -> bool:
        """Whether it places people without their groups."""
        return isinstance(self.clusterer, BlindKMeans)

    def read(self, source: object, *, accept_drift: bool = False, strict: bool = False, **options: Any) -> Dataset:
        """Read new rows, with the features and groups of the fit.

        A blind model reads whatever groups there are, and needs none. It passes over a group column that it cannot
        read, unless it is `strict`.

        Returns
        -------
        Dataset
        """
        spec = self._spec(options)
        if spec.stated().get("merge_small", self.schema.merge_small) != self.schema.merge_small:
            raise InputError("a saved model fixes which groups are merged, so it takes no other --merge-small")
        if self.is_blind and not spec.drop_missing:
            spec = spec.model_copy(update={"keep_missing": True})
        recognise = partial(as_known, known=self.clusterer.attributes_)
        try:
            return by_saved_schema(self._table(source, spec), spec, self.schema, recognise, accept_drift)
        except InputError as error:
            if not self.is_blind or spec.group or spec.cut:
                raise
            obstacle = error
        table = read_table(source, spec)
        data = by_saved_schema(table, spec, self.schema, None, accept_drift)
        if set(map(fold, self.schema.group_columns)).isdisjoint(map(fold, table.frame.columns)):
            return data
        if strict:
            raise obstacle
        line = f"the groups were not read, because {obstacle}"
        return replace(data, notice=(*data.notice, line), surprises=(*data.surprises, line))

    def assign(
        self, source: object, *, row_by_row: bool = False, accept_drift: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Place new people.

        Parameters
        ----------
        source : str, path or table
        row_by_row : bool, default=False
            Place each row by itself, and not all as one batch that meets the quotas. A blind model always does.
        accept_drift : bool, default=False

        Returns
        -------
        DataFrame
            With `row`, `id` if that option names a column, `group` if there is one, and `cluster`. It keeps a
            DataFrame's index.
        """
        data = self.read(source, accept_drift=accept_drift, **options)
        for line in data.surprises:
            warnings.warn(line, ClusteringWarning, stacklevel=2)
        placed = data.per_row(cluster=self.place(data, row_by_row))
        return placed.set_axis(source.index) if isinstance(source, pd.DataFrame) else placed

    def place(self, data: Dataset, row_by_row: bool = False) -> np.ndarray:
        """The clusters of rows that `read` gave."""
        names = getattr(self.clusterer, "feature_names_in_", None)
        X = data.X if names is None else pd.DataFrame(data.X, columns=names, copy=False)
        place = self.clusterer.predict if row_by_row else self.clusterer.assign
        return place(X, sensitive_features=data.sensitive_features)

    def restart(
        self, source: object, *, accept_drift: bool = False, **options: Any
    ) -> tuple[PlacingClusterer, Dataset]:
        """Prepare a refit whose clusters keep their numbers or names.

        The groups are merged as they were, unless `merge_small` is another number.

        Returns
        -------
        clusterer : estimator
            It starts from this model's rule or centres.
        data : Dataset
            To fit it on.
        """
        spec, schema, model = self._spec(options), self.schema, self.clusterer
        recognise: Recognise = partial(as_known, known=model.attributes_, may_grow=True)
        if spec.stated().get("merge_small", schema.merge_small) != schema.merge_small:
            schema = replace(schema, merge_small=spec.merge_small)
            recognise = partial(_merged_afresh, least=spec.merge_small)
        data = by_saved_schema(self._table(source, spec), spec, schema, recognise, accept_drift)
        if isinstance(model, Guaranteed):
            model.require_its_groups(checks.sensitive(data.sensitive_features))
        return clone(model).set_params(init=self._rule if self.is_blind else model.cluster_centers_), data

    def scorecard(self) -> pd.DataFrame:
        """A blind model's rule, in the table's own columns and units.

        Returns
        -------
        DataFrame
            The points that each cluster, a column, gets for each `column` and `term`, the index. A person goes to the
            cluster with the most points.
        """
        return scorecard(self._rule, self.schema)

    def sql(self) -> str:
        """A blind model's rule, as one SQL expression for SQLite or DuckDB.

        Returns
        -------
        str
            It gives a row's cluster, or NULL if a cell cannot be read.
        """
        return sql_expression(self._rule, self.schema)

    @property
    def _rule(self) -> Rule:
        if not isinstance(self.clusterer, BlindKMeans):
            raise InputError(f"only {BlindKMeans.name} has scores, and this model is {self.clusterer.name}")
        return self.clusterer.rule_

    def _spec(self, options: dict[str, Any]) -> DataSpec:
        spec = DataSpec(**options)
        for name in ("features", "drop", "categorical", "scale"):
            if getattr(spec, name):
                raise InputError(f"a saved model fixes the features, so it takes no --{name}")
        if spec.separate and not self.schema.separate:
            raise InputError("a saved model fixes the groups, and was fitted without --separate")
        if spec.missing is None and self.schema.missing is not None:
            return spec.model_copy(update={"missing": list(self.schema.missing)})
        return spec

    def _table(self, source: object, spec: DataSpec) -> RawTable:
        # The names help to find the header and the sheet. A named set has its own way of making its groups.
        if not (spec.group or spec.cut or (isinstance(source, str) and is_named(source))):
            spec = spec.model_copy(update={"group": self.schema.group_columns})
        return read_table(source, spec)


def _merged_afresh(groups: Categories, least: int) -> Categories:
    return replace(merged(groups.reports, least), dropped=groups.dropped)


def savable(model: Clusterer) -> PlacingClusterer:
    if not (isinstance(model, PlacingClusterer) and model.places_rows):
        raise Clusterer.cannot_place(getattr(model, "name", type(model).__name__))
    if type(model) is not type(make(model.name)):
        raise InputError(
            f"only rfc's own {model.name} can be saved, because no code is, and not {type(model).__name__}"
        )
    return model


def save_model(model: Clusterer, path: str | PathLike[str], dataset: Dataset | None = None) -> None:
    """Write a fitted model to a new file, which holds no individual's row.

    Parameters
    ----------
    model : estimator
        A fitted `blind-kmeans`, `certified-kmeans`, `fair-kmeans` or `kmeans`.
    path : str or path
    dataset : Dataset, default=None
        The one that it was fitted on. The file then also says how to read other rows of that table.
    """
    model, path = savable(model), Path(path).expanduser()
    if not hasattr(model, "attributes_"):
        raise InputError("fit the model before you save it")
    width = model.n_features_in_
    names = list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    schema = dataset.schema if dataset else None
    if schema is None:
        numbers = tuple(Numbers(str(name)) for name in names or range(width))
        groups = tuple(getattr(model, "group_columns_", ()))
        schema = Schema(numbers, groups, ready_made=names is None, separate=len(distinct(model.attributes_)) > 1)
    if len(schema.names) != width:
        raise InputError(f"the model has {width:,} features and the data set {len(schema.names):,}, so they differ")
    params = {name: value for name, value in model.get_params().items() if name != "init"}
    params["random_state"] = None if isinstance(model.random_state, np.random.RandomState) else model.random_state
    rule, centres, offsets = None, [], []
    if isinstance(model, BlindKMeans):
        rule = SavedRule.of(model)
    elif isinstance(model, PlacingKMeans):
        _check_nobody_alone(model)
        centres, offsets = model.cluster_centers_.tolist(), model.offsets_.tolist()
    content = ModelFile(
        clusterer=model.name,
        params={name: np.asarray(value).tolist() for name, value in params.items()},
        centres=centres,
        offsets=offsets,
        rule=rule,
        attributes=list(map(Groups.of, model.attributes_)),
        feature_names=names,
        table=schema,
    )
    check_new(path)
    write_whole(path, f"{content.model_dump_json(indent=1)}\n".encode())


def _check_nobody_alone(model: PlacingKMeans) -> None:
    alone = np.flatnonzero(np.bincount(getattr(model, "labels_", [0, 0])) == 1)
    if alone.size:
        raise InputError(
            f"cluster {alone[0]} holds one person, so its centre would be that person's row; to save the model, use "
            "fewer clusters, or leave out or tame the outliers"
        )


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists and is never overwritten; choose another file")


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Read what `save_model` or `rfc cluster --save` wrote.

    Nothing in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SavedModel
    """
    content = read_model_file(Path(path).expanduser())
    rows = np.array(content.rows, float)
    try:
        model = savable(make(content.clusterer, **content.params))
        model.check(rows)
    except InputError as error:
        raise InputError(f"cannot use {path} as a model: {error}") from None
    if isinstance(model, BlindKMeans) and content.rule:
        model.rule_, model.future_balance_ = content.rule.rule(), content.rule.future_balance
    elif isinstance(model, PlacingKMeans):
        model.cluster_centers_, model.offsets_ = rows, np.array(content.offsets, float)
    model.attributes_ = tuple(each.attribute() for each in content.attributes)
    model.group_columns_ = content.table.group_columns
    model.n_features_in_ = rows.shape[1]
    if content.feature_names is not None:
        model.feature_names_in_ = np.array(content.feature_names, object)
    return SavedModel(model, content.table)
