"""A fitted clusterer with the schema of its table."""

import warnings
from collections.abc import Callable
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
from rfc.clustering import CertifiedKMeans, Clusterer, make
from rfc.clustering.placing import PlacingKMeans
from rfc.datasets import Dataset, read_table
from rfc.datasets.loading import by_saved_schema
from rfc.datasets.named import is_named
from rfc.datasets.recognising import as_known, distinct
from rfc.datasets.schema import Numbers, Schema
from rfc.datasets.table import RawTable
from rfc.deploy.model_file import Groups, ModelFile, read_model_file
from rfc.spec import DataSpec


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What `load_model` gives. Its methods take any table that `rfc.datasets.load` does, and that function's options.

    They refuse a table that is far from the fitted one, unless `accept_drift` says that the change is real.

    Attributes:
        clusterer: The estimator, with `predict` and `assign` for rows that are already encoded.
        schema: How its table became features and groups.
    """

    clusterer: PlacingKMeans
    schema: Schema

    def read(self, source: object, *, accept_drift: bool = False, **options: Any) -> Dataset:
        """New rows, with the features and groups of the fit."""
        spec = DataSpec(**options)
        if spec.stated().get("merge_small", self.schema.merge_small) != self.schema.merge_small:
            raise InputError("a saved model fixes which groups are merged, so it takes no other --merge-small")
        recognise = partial(as_known, known=self.clusterer.attributes_)
        return by_saved_schema(self._table(source, spec), spec, self.schema, recognise, accept_drift)

    def assign(
        self, source: object, *, row_by_row: bool = False, accept_drift: bool = False, **options: Any
    ) -> pd.DataFrame:
        """A table with `row`, `id` if that option names a column, `group` and `cluster`. It keeps a DataFrame's index.

        The rows are placed as one batch that meets the quotas, or else each by itself.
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

    def restart(self, source: object, *, accept_drift: bool = False, **options: Any) -> tuple[PlacingKMeans, Dataset]:
        """A clusterer that starts from these centres, so that its clusters keep their numbers, and the data to fit.

        The groups are merged as they were, unless `merge_small` is another number.
        """
        spec, schema = DataSpec(**options), self.schema
        recognise: Callable[[Categories], Categories]
        recognise = partial(as_known, known=self.clusterer.attributes_, may_grow=True)
        if spec.stated().get("merge_small", schema.merge_small) != schema.merge_small:
            schema = replace(schema, merge_small=spec.merge_small)
            recognise = partial(_merged_afresh, least=spec.merge_small)
        data = by_saved_schema(self._table(source, spec), spec, schema, recognise, accept_drift)
        if isinstance(self.clusterer, CertifiedKMeans):
            self.clusterer.require_its_groups(checks.sensitive(data.sensitive_features))
        return clone(self.clusterer).set_params(init=self.clusterer.cluster_centers_), data

    def _table(self, source: object, spec: DataSpec) -> RawTable:
        for name in ("features", "drop", "categorical", "scale"):
            if getattr(spec, name):
                raise InputError(f"a saved model fixes the features, so it takes no --{name}")
        if spec.separate and not self.schema.separate:
            raise InputError("a saved model fixes the groups, and was fitted without --separate")
        # The names help to find the header and the sheet. A named set has its own way of making its groups.
        if not (spec.group or spec.cut or (isinstance(source, str) and is_named(source))):
            spec = spec.model_copy(update={"group": self.schema.group_columns})
        if spec.missing is None and self.schema.missing is not None:
            spec = spec.model_copy(update={"missing": list(self.schema.missing)})
        return read_table(source, spec)


def _merged_afresh(groups: Categories, least: int) -> Categories:
    return replace(merged(groups.reports, least), dropped=groups.dropped)


def savable(model: Clusterer) -> PlacingKMeans:
    if not (isinstance(model, PlacingKMeans) and model.places_rows):
        raise Clusterer.cannot_place(getattr(model, "name", type(model).__name__))
    if type(model) is not type(make(model.name)):
        raise InputError(
            f"only rfc's own {model.name} can be saved, because no code is, and not {type(model).__name__}"
        )
    return model


def save_model(model: Clusterer, path: str | PathLike[str], dataset: Dataset | None = None) -> None:
    """Write a fitted `kmeans`, `fair-kmeans` or `certified-kmeans` to a new file. It holds no individual's row.

    With the `dataset` that it was fitted on, the file also says how to read other rows of that table.
    """
    model, path = savable(model), Path(path).expanduser()
    if not hasattr(model, "cluster_centers_"):
        raise InputError("fit the model before you save it")
    alone = np.flatnonzero(np.bincount(getattr(model, "labels_", [0, 0])) == 1)
    if alone.size:
        raise InputError(
            f"cluster {alone[0]} holds one person, so its centre would be that person's row; to save the model, use "
            "fewer clusters, or leave out or tame the outliers"
        )
    width = model.cluster_centers_.shape[1]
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
    content = ModelFile(
        clusterer=model.name,
        params={name: np.asarray(value).tolist() for name, value in params.items()},
        centres=model.cluster_centers_.tolist(),
        offsets=model.offsets_.tolist(),
        attributes=list(map(Groups.of, model.attributes_)),
        feature_names=names,
        table=schema,
    )
    check_new(path)
    write_whole(path, f"{content.model_dump_json(indent=1)}\n".encode())


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists and is never overwritten; choose another file")


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Read what `save_model` or `rfc cluster --save` wrote. Nothing in the file is run."""
    content = read_model_file(Path(path).expanduser())
    centres = np.array(content.centres, float)
    try:
        model = savable(make(content.clusterer, **content.params))
        model.check(centres)
    except InputError as error:
        raise InputError(f"cannot use {path} as a model: {error}") from None
    model.cluster_centers_, model.offsets_ = centres, np.array(content.offsets, float)
    model.attributes_ = tuple(each.attribute() for each in content.attributes)
    model.group_columns_ = content.table.group_columns
    model.n_features_in_ = centres.shape[1]
    if content.feature_names is not None:
        model.feature_names_in_ = np.array(content.feature_names, object)
    return SavedModel(model, content.table)
