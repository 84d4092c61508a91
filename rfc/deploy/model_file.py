"""A saved model's JSON file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc.checks import LARGEST_FEATURE, Attribute
from rfc.checks.merging import OTHERS
from rfc.clustering.blind import BlindKMeans, Rule
from rfc.datasets.schema import Schema
from rfc.results import upgrade

FORMAT_VERSION = 2
Names = list[str] | list[bool] | list[int] | list[FiniteFloat]


class Groups(BaseModel):
    """One protected attribute."""

    name: str
    names: Names
    merged: tuple[str, ...]

    @classmethod
    def of(cls, attribute: Attribute) -> Self:
        return cls(name=attribute.name, names=_plain(attribute.names), merged=attribute.merged)

    def attribute(self) -> Attribute:
        return Attribute(self.name, np.arange(len(self.names)), np.array(self.names), self.merged)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if len(set(self.names)) < max(len(self.names), 1) or (self.merged and OTHERS not in self.names):
            raise ValueError("its groups are missing or repeated")
        return self


class SavedRule(BaseModel):
    """A blind model's scores, and the bound that its fit gave."""

    weights: list[list[FiniteFloat]]
    intercepts: list[FiniteFloat]
    names: Names
    future_balance: float = Field(ge=0, le=1)

    @classmethod
    def of(cls, model: BlindKMeans) -> Self:
        rule = model.rule_
        weights, intercepts = rule.weights.tolist(), rule.intercepts.tolist()
        return cls(
            weights=weights, intercepts=intercepts, names=_plain(rule.names), future_balance=model.future_balance_
        )

    def rule(self) -> Rule:
        return Rule(np.array(self.weights, float), np.array(self.intercepts, float), np.array(self.names))


class ModelFile(BaseModel):
    """A blind model has a `rule`, and any other `centres` and `offsets`.

    `feature_names` are the estimator's own, if it was fitted on a DataFrame.
    """

    format: Literal["rfc model"] = "rfc model"
    format_version: Literal[2] = 2
    clusterer: str
    params: dict[str, int | float | None]
    centres: list[list[FiniteFloat]] = []
    offsets: list[list[FiniteFloat]] = []
    rule: SavedRule | None = None
    attributes: list[Groups] = Field(min_length=1)
    feature_names: list[str] | None
    table: Schema

    @property
    def rows(self) -> list[list[float]]:
        """One for each cluster, with a number for each feature."""
        return self.centres if self.rule is None else self.rule.weights

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        width, n_groups = len(self.table.names), sum(len(each.names) for each in self.attributes)
        k = self.params.get("n_clusters")
        if (self.rule is not None) != (self.clusterer == BlindKMeans.name):
            raise ValueError(f"{BlindKMeans.name} has a rule, and no other clusterer does")
        if self.rule is None:
            if not (_has_shape(self.centres, k, width) and _has_shape(self.offsets, k, n_groups)):
                raise ValueError("its centres or offsets do not fit its features and groups")
        elif not (
            _has_shape(self.rule.weights, k, width)
            and len(self.rule.intercepts) == len(self.rule.names) == len(set(self.rule.names)) == k
        ):
            raise ValueError("its scores do not fit its features and clusters")
        if self.feature_names is not None and len(self.feature_names) != width:
            raise ValueError("its features' names do not fit its centres")
        if np.abs(self.rows).max(initial=0) > LARGEST_FEATURE:
            raise ValueError("a centre or a weight is impossibly large")
        starts = np.cumsum([0, *(len(each.names) for each in self.table.features)])
        for feature, at in zip(self.table.features, starts, strict=False):
            if feature.kind == "numbers" and feature.unit is None and any(row[at] for row in self.centres):
                raise ValueError(f"{feature.column!r} has a scale of 0, yet the centres differ from 0 in it")
        return self


def _plain(names: np.ndarray) -> list[Any]:
    return names.tolist() if names.dtype.kind in "biufU" else list(map(str, names.tolist()))


def _has_shape(rows: Sequence[Sequence[float]], count: object, width: int) -> bool:
    return len(rows) == count and all(len(row) == width for row in rows)


def read_model_file(path: Path) -> ModelFile:
    try:
        written = load_json(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(written, dict) or written.get("format") != "rfc model":
        raise InputError(f"{path} is no model that rfc saved")
    version = written.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this rfc reads formats up to {FORMAT_VERSION}; upgrade rfc")
    try:
        return ModelFile.model_validate(upgrade.model_json(written))
    except ValidationError as error:
        found = error.errors()[0]
        where = f", at {'.'.join(map(str, found['loc']))}" if found["loc"] else ""
        raise InputError(f"cannot use {path} as a model: {found['msg'].removeprefix('Value error, ')}{where}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"cannot use {path} as a model: its encoding is damaged ({error})") from None
