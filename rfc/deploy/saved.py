"""A fitted clusterer with the encoding of its table, in a JSON file."""

import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, FiniteFloat, ValidationError
from sklearn.base import clone

from rfc import checks, datasets
from rfc.checks import Attribute
from rfc.clustering import CertifiedKMeans, Clusterer, make
from rfc.clustering.placing import PlacingKMeans
from rfc.datasets import Dataset
from rfc.datasets.attributes import as_known, distinct
from rfc.datasets.encoding import Encoding, Numbers
from rfc.errors import InputError
from rfc.files import write_whole
from rfc.spec import DataSpec

FORMAT_VERSION = 1


class _Groups(BaseModel):
    name: str
    names: list[str] | list[bool] | list[int] | list[float]
    merged: tuple[str, ...]

    @classmethod
    def of(cls, attribute: Attribute) -> Self:
        names = attribute.names.tolist()
        plain = names if attribute.names.dtype.kind in "biufU" else list(map(str, names))
        return cls(name=attribute.name, names=plain, merged=attribute.merged)


class _File(BaseModel):
    format: Literal["rfc model"]
    format_version: int
    clusterer: str
    params: dict[str, int | float | None]
    centres: list[list[FiniteFloat]]
    offsets: list[list[FiniteFloat]]
    attributes: list[_Groups]
    encoding: Encoding


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What `load_model` gives. Its methods take any table that `rfc.datasets.load` does, and that function's options.

    Attributes:
        clusterer: The estimator, with `predict` and `assign` for rows that are already encoded.
        encoding: How its table became features and groups.
    """

    clusterer: PlacingKMeans
    encoding: Encoding

    def read(self, source: object, **options: Any) -> Dataset:
        """New rows, with the features of the fit. Their groups must be ones that the model knows."""
        data = datasets.load_like(source, replace(self.encoding, merge_small=0), DataSpec(**options))
        groups = as_known(checks.sensitive(data.sensitive_features), self.clusterer.attributes_)
        return replace(data, groups=groups.values, protected=groups)

    def assign(self, source: object, *, row_by_row: bool = False, **options: Any) -> pd.DataFrame:
        """A table with `row`, `id` if that option names a column, `group` and `cluster`.

        The rows are placed as one batch that meets the quotas, or else each by itself.
        """
        data = self.read(source, **options)
        place = self.clusterer.predict if row_by_row else self.clusterer.assign
        return data.per_row(cluster=place(data.X, sensitive_features=data.sensitive_features))

    def restart(self, source: object, **options: Any) -> tuple[PlacingKMeans, Dataset]:
        """A clusterer that starts from these centres, so that its clusters keep their numbers, and the data to fit."""
        data = datasets.load_like(source, self.encoding, DataSpec(**options))
        if isinstance(self.clusterer, CertifiedKMeans):
            self.clusterer.require_its_groups(checks.sensitive(data.sensitive_features))
        return clone(self.clusterer).set_params(init=self.clusterer.cluster_centers_), data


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

    With the `dataset` that it was fitted on, the file also says how to encode other rows of that table.
    """
    model, path = savable(model), Path(path).expanduser()
    if not hasattr(model, "cluster_centers_"):
        raise InputError("fit the model before you save it")
    if (alone := np.flatnonzero(np.bincount(getattr(model, "labels_", [0, 0])) == 1)).size:
        raise InputError(
            f"cluster {alone[0]} holds one person, so its centre would be that person's row; to save the model, use "
            "fewer clusters, or leave out or tame the outliers"
        )
    encoding, width = dataset.encoding if dataset else None, model.cluster_centers_.shape[1]
    if encoding is None:
        named = hasattr(model, "feature_names_in_")
        numbers = tuple(Numbers(str(name)) for name in (model.feature_names_in_ if named else range(width)))
        encoding = Encoding(numbers, {}, ready_made=not named, separate=len(distinct(model.attributes_)) > 1)
    if len(encoding.names) != width:
        raise InputError(f"the model has {width:,} features and the data set {len(encoding.names):,}, so they differ")
    params = {name: value for name, value in model.get_params().items() if name != "init"}
    params["random_state"] = None if isinstance(model.random_state, np.random.RandomState) else model.random_state
    content = _File(
        format="rfc model", format_version=FORMAT_VERSION, clusterer=model.name, encoding=encoding,
        params={name: np.asarray(value).tolist() for name, value in params.items()},
        centres=model.cluster_centers_.tolist(), offsets=model.offsets_.tolist(),
        attributes=list(map(_Groups.of, model.attributes_)),
    )  # fmt: skip
    check_new(path)
    write_whole(path, f"{content.model_dump_json(indent=1)}\n".encode())


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists and is never overwritten; choose another file")


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Read what `save_model` or `rfc cluster --save` wrote. Nothing in the file is run."""
    try:
        written = json.loads(Path(path).expanduser().read_bytes())
        version = written.get("format_version") if isinstance(written, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this rfc reads formats up to {FORMAT_VERSION}; upgrade rfc")
        content = _File.model_validate(written)
        model = savable(make(content.clusterer, **content.params))
        centres, offsets = np.array(content.centres, float), np.array(content.offsets, float)
        widths = len(content.encoding.names), sum(len(each.names) for each in content.attributes)
        if (centres.shape, offsets.shape) != tuple((model.n_clusters, width) for width in widths):
            raise ValueError("its centres or offsets do not fit its features and groups")
        model.check(centres)
        DataSpec(decimal=content.encoding.decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        found = error.errors()[0]
        raise InputError(f"{path} is no model that rfc saved: {found['msg']}, at {list(found['loc'])}") from None
    except ValueError as error:
        raise InputError(f"cannot use {path} as a saved model: {error}") from None
    model.cluster_centers_, model.offsets_, model.n_features_in_ = centres, offsets, widths[0]
    model.attributes_ = tuple(
        Attribute(each.name, np.arange(len(each.names)), np.array(each.names), each.merged)
        for each in content.attributes
    )
    return SavedModel(model, content.encoding)
