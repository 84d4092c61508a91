"""What sets each cluster apart, in the table's own columns and units. The groups have no part in it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rfc._util.plain import as_plain
from rfc.checks import Categories
from rfc.datasets import Dataset
from rfc.datasets.schema import Feature, Levels, Numbers
from rfc.datasets.schema.notations import Amount, Date
from rfc.judging.audit_answer import Distinction, Segment
from rfc.judging.intervals import TAIL
from rfc.report.privacy.suppression import LEAST_CELL

_MOST = 3
_LEAST_CONTRAST = 0.2
_ABSENCE = 0.7  # what a cluster lacks says less than what it has, so it counts for less


class _Candidate(NamedTuple):
    contrast: float  # the chance that a member is above another person, less the chance of the reverse
    distinction: Distinction


class _Clustered(NamedTuple):
    """Everybody's cluster and weight, and for each cluster the least contrast that is worth telling."""

    codes: np.ndarray
    weights: np.ndarray
    least: np.ndarray

    def sums(self, values: np.ndarray | float = 1) -> np.ndarray:
        return np.bincount(self.codes, self.weights * values, len(self.least))

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In each cluster, and outside it. NaN where that is nobody."""
        sums, sizes = self.sums(values), self.sums()
        with np.errstate(divide="ignore", invalid="ignore"):
            return sums / sizes, (sums.sum() - sums) / (sizes.sum() - sizes)


def describe(data: Dataset, clusters: Categories, weights: np.ndarray | None = None) -> list[Segment]:
    """One for each cluster, or none if the table has no features."""
    features = list(_features(data))
    if not features:
        return []
    weights = np.ones(len(clusters.codes)) if weights is None else weights
    members = _Clustered(clusters.codes, weights, _least_contrasts(clusters, weights, data.X.shape[1]))
    found: list[list[_Candidate]] = [[] for _ in clusters.names]
    for feature, columns in features:
        if isinstance(feature, Levels):
            candidates = _of_categories(feature.column, [*feature.levels, "(missing)"], columns, members)
        else:
            candidates = _of_numbers(feature, columns[:, 0], members)
        for cluster, candidate in candidates:
            found[cluster].append(candidate)
    segments = []
    for name, size, its_own in zip(as_plain(clusters.names), clusters.counts, found, strict=True):
        strongest = sorted(its_own, key=lambda each: -each.contrast)[:_MOST]
        segments.append(Segment(cluster=name, people=size, distinctions=[each.distinction for each in strongest]))
    return segments


def _features(data: Dataset) -> Iterator[tuple[Feature, np.ndarray]]:
    """Each with its columns of X."""
    schema, start = data.schema, 0
    names = data.feature_names or [f"feature {at + 1}" for at in range(data.X.shape[1])]
    features = schema.features if schema else [Numbers(name) for name in names]
    for feature in features:
        columns = data.X[:, start : start + len(feature.names)]
        if schema and schema.ready_made:
            yield replace(feature, column=names[start]), columns
        elif not schema or feature.column not in schema.group_columns:
            yield feature, columns
        start += len(feature.names)


def _least_contrasts(clusters: Categories, weights: np.ndarray, n_columns: int) -> np.ndarray:
    """More than chance gives in any cluster and column. None is enough where few people would be described."""
    least = np.full(len(clusters.names), np.inf)
    deviations = -ndtri(TAIL / (n_columns * len(least)))
    sums, squares = (np.bincount(clusters.codes, weights**power, len(least)) for power in (1, 2))
    counts = np.bincount(clusters.codes[weights > 0], minlength=len(least))
    for cluster in np.flatnonzero(np.minimum(counts, counts.sum() - counts) >= LEAST_CELL):
        inside = squares[cluster] / sums[cluster] ** 2  # 1 over its size, if the weights are equal
        outside = np.delete(squares, cluster).sum() / np.delete(sums, cluster).sum() ** 2
        least[cluster] = max(deviations * math.sqrt((inside + outside) / 3), _LEAST_CONTRAST)
    return least


def _of_categories(
    column: str, names: list[str], indicators: np.ndarray, members: _Clustered
) -> Iterator[tuple[int, _Candidate]]:
    """For each cluster, the one category that says most. One that few people have may be somebody's name or job."""
    best: dict[int, _Candidate] = {}
    for name, has in zip(names, indicators.T, strict=False):
        inside, outside = members.means(has)
        holders = np.bincount(members.codes, has, len(inside))
        for cluster in np.flatnonzero(np.abs(inside - outside) >= members.least).tolist():
            contrast, quoted = inside[cluster] - outside[cluster], holders[cluster]
            higher = contrast > 0
            if not higher:
                contrast, quoted = -contrast * _ABSENCE, holders.sum() - quoted
            if quoted >= LEAST_CELL and (cluster not in best or contrast > best[cluster].contrast):
                distinction = Distinction(
                    column=column, higher=higher, category=name, share=inside[cluster], others_share=outside[cluster]
                )
                best[cluster] = _Candidate(contrast, distinction)
    yield from best.items()


def _of_numbers(feature: Numbers, encoded: np.ndarray, members: _Clustered) -> Iterator[tuple[int, _Candidate]]:
    distinct, ranks = np.unique(encoded, return_inverse=True)
    values = distinct * (feature.unit or 0) + feature.offset
    if len(values) == 2:  # such as 0 and 1 for no and yes
        names = [_in_words(feature, _rounded(each, np.ptp(values) / 100)) for each in values]
        yield from _of_categories(feature.column, names, np.c_[ranks == 0, ranks == 1], members)
        return
    everybody = np.bincount(ranks, members.weights)
    inside, outside = members.means(((everybody.cumsum() - everybody / 2) / everybody.sum())[ranks])
    contrasts = 2 * (inside - outside)
    for cluster in np.flatnonzero(np.abs(contrasts) >= members.least).tolist():
        own = np.bincount(ranks, members.weights * (members.codes == cluster))
        typical, others = _median(values, own), _median(values, everybody - own)
        higher, gap = contrasts[cluster] > 0, abs(typical - others)
        distinction = Distinction(column=feature.column, higher=higher)
        if gap and higher == (typical > others):  # the medians of a column that is mostly 0 show nothing
            distinction = Distinction(
                column=feature.column,
                higher=higher,
                typical=_in_words(feature, _rounded(typical, gap)),
                others_typical=_in_words(feature, _rounded(others, gap)),
            )
        yield cluster, _Candidate(abs(contrasts[cluster]), distinction)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(values[np.searchsorted(weights.cumsum(), weights.sum() / 2)])


def _rounded(value: float, gap: float) -> float:
    """To the digits that show a difference of `gap`."""
    return round(value, 1 - math.floor(math.log10(gap) + 1e-9))


def _in_words(feature: Numbers, value: float) -> str:
    notation = feature.notation
    if isinstance(notation, Date):
        return (notation.first_day + timedelta(days=value)).date().isoformat()
    unit = notation.symbol if isinstance(notation, Amount) else "days"
    number = f"{value:z,.12g}" if abs(value) >= 10_000 else f"{value:z.12g}"  # a year has no comma
    return f"{number} {unit}" if unit else number
