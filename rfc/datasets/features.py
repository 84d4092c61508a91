"""From columns to a feature matrix: numbers are scaled, and categories one-hot encoded."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rfc.checks import LARGEST_FEATURE
from rfc.datasets import kinds
from rfc.datasets.table import listing
from rfc.datasets.values import Columns, ParsedColumn, WordsAmongNumbers
from rfc.errors import InputError
from rfc.memory import require_memory
from rfc.spec.names import SCALINGS

MAX_LEVELS = 100


@dataclass(frozen=True, eq=False)
class _Feature:
    name: str
    values: np.ndarray  # floats, or codes into `levels`
    levels: np.ndarray | None = None

    @property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.values) if self.levels is None else self.values < 0

    @property
    def names(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in [*self.levels, *["(missing)"] * bool(self.gaps.any())]]


def build_features(
    columns: Columns,
    names: Sequence[str],
    n_rows: int,
    *,
    chosen: Collection[str],
    categorical: Collection[str],
    scaling: str,
) -> tuple[np.ndarray, list[str], list[str]]:
    """The matrix, its columns' names, and the notice. Columns that the user has `chosen` are never left out."""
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
    feature_names = [name for feature in features for name in feature.names]
    require_memory(
        16 * n_rows * len(feature_names),
        f"a matrix of {n_rows:,} rows and {len(feature_names):,} features",
        "leave out the columns with the most categories",
    )
    X, at = np.zeros((n_rows, len(feature_names))), 0
    for feature in features:
        width, gaps = len(feature.names), feature.gaps
        if feature.levels is None:
            X[:, at] = scale(np.where(gaps, np.nanmedian(feature.values), feature.values), scaling)
        else:
            X[np.arange(n_rows), at + np.where(gaps, width - 1, feature.values)] = 1
        at += width

    notice = []
    for numeric, encoding, filling in [(True, SCALINGS[scaling], "the median"), (False, "one-hot", "a category")]:
        kind = [feature for feature in features if (feature.levels is None) == numeric]
        if kind:
            notice.append(
                f"{'numbers' if numeric else 'categories'}, {encoding}: {listing([f.name for f in kind], 30)}"
            )
        if filled := [f"{feature.name} ({feature.gaps.sum():,})" for feature in kind if feature.gaps.any()]:
            notice.append(f"gaps filled with {filling}: {listing(filled, 30)}")
    return X, feature_names, notice + [f"left out as {why}: {listing(which, 30)}" for why, which in left_out.items()]


def scale(values: np.ndarray, scaling: str) -> np.ndarray:
    """Scale each column. A constant one becomes 0."""
    if scaling == "none":
        return values
    low, varies = values.min(axis=0), np.ptp(values, axis=0) > 0
    offset, unit = (values.mean(axis=0), values.std(axis=0)) if scaling == "standard" else (low, np.ptp(values, axis=0))
    return (values - offset) / np.where(varies, unit, np.inf)


def _feature(column: ParsedColumn, decimal: str | None, categorical: bool, chosen: bool) -> _Feature | str:
    """The column as a feature, or the reason to leave it out."""
    if (column.codes < 0).all():
        return "empty"
    if categorical:
        return _category(column, chosen, may_be_text=False)
    if column.is_typed_date or (not column.is_typed_number and column.mostly(kinds.DATE)):
        return _Feature(column.name, _days(column)) if chosen else "dates"
    named, numbers = kinds.named_as_code(column.name), None
    if not (column.is_typed_category or column.has_leading_zeros):
        numbers = column.numbers(decimal or "." if named else decimal, strict=chosen or not named)
    if numbers is not None and (not named or np.nansum(numbers % 1) or (chosen and not _has_few_codes(column))):
        return _quantity(column, numbers, chosen)
    if named and not chosen and not _has_few_codes(column):
        return "identifiers"
    return _category(column, chosen, may_be_text=True)


def _category(column: ParsedColumn, chosen: bool, may_be_text: bool) -> _Feature | str:
    codes, levels = column.levels()
    if not chosen:
        if len(levels) == 1 and codes.min() == 0:
            return "constant"
        stated = np.count_nonzero(codes >= 0)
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
    if (huge := np.abs(numbers) > LARGEST_FEATURE).any():
        where = column.where(column.codes[huge.argmax()])
        raise InputError(f"{where} is infinite or huge; correct it, or use --missing VALUE or --drop COLUMN")
    if not chosen:
        stated = numbers[~np.isnan(numbers)]
        if not np.ptp(stated):
            return "constant"
        if kinds.are_dates(column.name, stated):
            return "dates"
        if kinds.are_serial(column.heading, stated):
            return "identifiers"
    return _Feature(column.name, numbers)


def _days(column: ParsedColumn) -> np.ndarray:
    dates = pd.to_datetime(column.values, format="ISO8601", errors="coerce", utc=True)
    days = np.r_[((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy(float), np.nan][column.codes]
    if (unread := np.isnan(days) & (column.codes >= 0)).any():
        value = column.codes[unread.argmax()]
        raise InputError(f"{column.where(value)} holds {column.values[value]!r}; as a feature, write it as 2024-12-31")
    return days
