"""A blind rule in the table's own columns and units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rfc.clustering.blind import Rule
from rfc.datasets.schema import Feature, Levels, Numbers, Schema
from rfc.datasets.schema.notations import Amount, Date


def weights_by_column(rule: Rule, schema: Schema) -> Iterator[tuple[Feature, np.ndarray]]:
    """Each column that has a say, with the weights of its features, shape (n_features, n_clusters)."""
    ends = np.cumsum([len(feature.names) for feature in schema.features])
    for feature, weights in zip(schema.features, np.split(rule.weights.T, ends[:-1]), strict=True):
        if isinstance(feature, Levels) or feature.unit is not None:
            yield feature, weights


def scorecard(rule: Rule, schema: Schema) -> pd.DataFrame:
    start, points = rule.intercepts.copy(), dict[tuple[str, str], np.ndarray]()
    for feature, weights in weights_by_column(rule, schema):
        if isinstance(feature, Levels):
            terms = [f"is {level}" for level in feature.levels]
            points |= {(feature.column, term): row for term, row in zip([*terms, "if empty"], weights, strict=False)}
            continue
        per_unit = weights[0] / feature.unit
        start -= per_unit * feature.offset
        points[feature.column, _unit(feature)] = per_unit
        if feature.fill is not None:
            points[feature.column, "if empty"] = per_unit * feature.fill
    index = pd.MultiIndex.from_tuples([("", "to start with"), *points], names=["column", "term"])
    return pd.DataFrame([start, *points.values()], index, pd.Index(rule.names, name="cluster"))


def _unit(feature: Numbers) -> str:
    if isinstance(feature.notation, Amount):
        return f"per {feature.notation.symbol or 'unit'}"
    if isinstance(feature.notation, Date):
        return f"per day since {feature.notation.first_day:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return "per day"
