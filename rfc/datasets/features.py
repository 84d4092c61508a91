"""From columns to a feature matrix: numbers are scaled, and categories one-hot encoded."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfc.datasets import kinds
from rfc.datasets.encoding import Feature, Levels, Numbers, days, finite, matrix_of, scale_of
from rfc.datasets.table import listing
from rfc.datasets.values import Columns, ParsedColumn, WordsAmongNumbers
from rfc.memory import require_memory
from rfc.spec.names import SCALINGS

MAX_LEVELS = 100


@dataclass(frozen=True, eq=False)
class _Feature:
    name: str
    values: np.ndarray  # floats, or codes into `levels`
    levels: np.ndarray | None = None
    first_day: str | None = None

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.values) if self.levels is None else self.values < 0

    def encoded(self, scaling: str) -> Feature:
        if self.levels is not None:
            return Levels(self.name, tuple(map(str, self.levels)), bool(self.gaps.any()))
        stated = len(self.values) - np.count_nonzero(self.gaps)
        lower = np.partition(self.values, stated // 2)[: stated // 2 + 1]  # gaps come last
        median = float((lower[-1:] if stated % 2 else np.array([lower[:-1].max(initial=-np.inf), lower[-1]])).mean())
        filled = self.values if stated == len(self.values) else np.where(self.gaps, median, self.values)
        offset, unit = scale_of(filled, scaling)
        return Numbers(self.name, float(offset), float(unit), median, self.first_day)


def build_features(
    columns: Columns,
    names: Sequence[str],
    n_rows: int,
    *,
    chosen: Collection[str],
    categorical: Collection[str],
    scaling: str,
) -> tuple[np.ndarray, list[Feature], list[str]]:
    """The matrix, how it was encoded, and the notice. Columns that the user has `chosen` are never left out."""
    features, left_out, mixed = [], defaultdict(list), []
    for name in names:
        try:
            feature = _feature(columns[name], columns.decimal, name in categorical, name in chosen)
        except WordsAmongNumbers as error:
            mixed.append(error)
            continue
        if isinstance(feature, str):
            left_out[feature].append(name)
        else:
            features.append(feature)
    if mixed:
        raise columns.refusal(mixed)
    encoded = [feature.encoded(scaling) for feature in features]
    width = sum(len(each.names) for each in encoded)
    require_memory(
        16 * n_rows * width,
        f"a matrix of {n_rows:,} rows and {width:,} features",
        "leave out the columns with the most categories",
    )
    X = matrix_of(encoded, [feature.values for feature in features], n_rows)

    notice = []
    for numeric, encoding, filling in [(True, SCALINGS[scaling], "the median"), (False, "one-hot", "a category")]:
        kind = [feature for feature in features if (feature.levels is None) == numeric]
        if kind:
            notice.append(
                f"{'numbers' if numeric else 'categories'}, {encoding}: {listing([f.name for f in kind], 30)}"
            )
        if filled := [f"{feature.name} ({feature.gaps.sum():,})" for feature in kind if feature.gaps.any()]:
            notice.append(f"gaps filled with {filling}: {listing(filled, 30)}")
    return X, encoded, notice + [f"left out as {why}: {listing(which, 30)}" for why, which in left_out.items()]


def _feature(column: ParsedColumn, decimal: str | None, categorical: bool, chosen: bool) -> _Feature | str:
    """The column as a feature, or the reason to leave it out."""
    if column.is_empty:
        return "empty"
    if categorical:
        return _category(column, chosen, may_be_text=False)
    if column.is_dated:
        if not chosen:
            return "dates"
        values, first_day = days(column)
        return _Feature(column.name, values, first_day=first_day)
    named, numbers = kinds.named_as_code(column.name), None
    if not (column.is_typed_category or column.has_leading_zeros):
        numbers = column.numbers(decimal or "." if named else decimal, strict=chosen or not named)
    if numbers is not None and (not named or np.nansum(numbers % 1) or (chosen and not _has_few_codes(column))):
        return _quantity(column, finite(column, numbers), chosen)
    if named and not chosen and not _has_few_codes(column):
        return "identifiers"
    return _category(column, chosen, may_be_text=True)


def _category(column: ParsedColumn, chosen: bool, may_be_text: bool) -> _Feature | str:
    stated = np.count_nonzero(column.codes >= 0)
    most = max(0.6 * stated, 2 * MAX_LEVELS)
    if may_be_text and not chosen and len(column.keys) > most and len(column.keys.unique()) > most:  # a shortcut
        return "identifiers or free text"
    codes, levels = column.levels
    if not chosen:
        if len(levels) == 1 and codes.min() == 0:
            return "constant"
        if may_be_text and (len(levels) == stated > 2 or len(levels) > max(stated / 2, 10)):
            return "identifiers or free text"
        if may_be_text and len(levels) > 20 and np.mean([len(str(level).split()) for level in levels[:500]]) > 6:
            return "identifiers or free text"
        if len(levels) > MAX_LEVELS:
            return f"having over {MAX_LEVELS} categories"
    return _Feature(column.name, codes, levels)


def _has_few_codes(column: ParsedColumn) -> bool:
    return kinds.few_codes(len(column.values), len(column.codes))


def _quantity(column: ParsedColumn, numbers: np.ndarray, chosen: bool) -> _Feature | str:
    if not chosen:
        stated = numbers[~np.isnan(numbers)]
        if not np.ptp(stated):
            return "constant"
        if kinds.are_dates(column.name, stated):
            return "dates"
        if kinds.are_serial(column.heading, stated):
            return "identifiers"
    return _Feature(column.name, numbers)
