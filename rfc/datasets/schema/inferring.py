"""From a table to its schema. The order of the rows never matters, and no column decides what another is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.cells import names, times
from rfc.datasets.cells.amounts import Amounts, WordsAmongNumbers, are_choices, refusal
from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.garbling import check_spellings
from rfc.datasets.cells.levels import levels_of
from rfc.datasets.schema import Cut, Feature, Levels, Numbers, Schema
from rfc.datasets.schema.notations import Amount, Date, Duration, Hints, Notation
from rfc.datasets.schema.people import People
from rfc.datasets.table import listing
from rfc.spec import DataSpec
from rfc.spec.names import SCALINGS

MAX_LEVELS = 100
_MOST_CODES = 50


def infer(people: People, spec: DataSpec) -> tuple[Schema, list[str]]:
    """The schema, and the lines of the notice that say what was used and left out."""
    table = people.table
    schema = Schema(
        features=(),
        groups=infer_groups(people),
        separate=spec.separate,
        merge_small=spec.merge_small,
        keep_missing=spec.keep_missing,
        missing=people.missing,
    )
    if table.matrix is not None:
        scaling = spec.scale or "none"
        numbers = [_scaled(str(at), Amount(), each, scaling) for at, each in enumerate(table.matrix.T)]
        return replace(schema, features=tuple(numbers), ready_made=True), []

    scaling = spec.scale or "standard"
    asked = table.find_all(spec.categorical)
    categorical, chosen = {*table.categorical, *asked}, people.features if spec.features else asked
    features, left_out, mixed = list[Feature](), defaultdict(list), []
    for name in people.features:
        try:
            found = _feature(people, name, scaling, name in categorical, name in chosen)
        except WordsAmongNumbers as error:
            mixed.append(error)
            continue
        if isinstance(found, str):
            left_out[found].append(name)
        else:
            features.append(found)
    if mixed:
        raise refusal(mixed, people.columns.values(), may_be_left=True)
    notice = _about(features, people, scaling)
    notice += [f"left out as {why}: {listing(which, 30)}" for why, which in left_out.items()]
    return replace(schema, features=tuple(features)), notice


def infer_groups(people: People) -> tuple[str | Cut, ...]:
    return tuple(name if points is None else _cut(people, name, points) for name, points in people.groups.items())


def _cut(people: People, name: str, points: Sequence[float]) -> Cut:
    amounts = people.amounts[name]
    if amounts.are_numbers:
        return Cut(name, Amount.of(amounts, people.hints), points=tuple(points))
    if amounts.are_mostly_numbers:
        raise refusal([amounts.words_among_numbers()], people.columns.values(), may_be_left=False)
    raise InputError(f"column {name!r} does not hold numbers, so it cannot be cut")


def _feature(people: People, name: str, scaling: str, categorical: bool, chosen: bool) -> Feature | str:
    """The column as a feature, or the reason to leave it out. One that the user has `chosen` is never left out."""
    column, amounts, hints = people.columns[name], people.amounts[name], people.hints
    if not column.present.any():
        return "empty"
    if categorical:
        return _levels(column, chosen, may_be_text=False)
    if times.are_times(amounts):
        return _time(amounts, hints, scaling) if chosen else "dates"
    if _is_code(amounts, chosen):
        if not (chosen or _has_few_codes(column)):
            return "identifiers"
        return _levels(column, chosen, may_be_text=True)
    if column.is_typed_category or column.has_leading_zeros or are_choices(column):
        return _levels(column, chosen, may_be_text=True)
    if amounts.words.any() and amounts.are_mostly_numbers:
        raise amounts.words_among_numbers()
    if not amounts.are_numbers:
        return _levels(column, chosen, may_be_text=True)
    notation = Amount.of(amounts, hints)
    numbers = column.finite(notation.read(amounts, hints, None))
    stated = numbers[~np.isnan(numbers)]
    if not len(stated):
        return "empty"
    if not chosen:
        if _is_constant(stated):
            return "constant"
        if not amounts.unit and times.are_dates(name, stated):
            return "dates"
        if not amounts.unit and _are_serial("index" if name == people.table.index else name, stated):
            return "identifiers"
    return _scaled(name, notation, numbers, scaling)


def _time(amounts: Amounts, hints: Hints, scaling: str) -> Numbers:
    column = amounts.column
    notation: Notation = Duration()
    if column.mostly(times.DATE):
        notation = Date(times.dates_of(column).min().to_pydatetime(warn=False))
    return _scaled(column.name, notation, notation.read(amounts, hints, None), scaling)


def _is_code(amounts: Amounts, chosen: bool) -> bool:
    """Whether its name says that it holds codes, and its values agree."""
    column = amounts.column
    as_code, as_register = names.named_as_code(column.name), names.named_as_register(column.name)
    if not (as_code or as_register):
        return False
    if not amounts.are_numbers:
        words = chosen and amounts.are_mostly_numbers and not (column.is_typed_category or column.has_leading_zeros)
        return (as_code and not words) or (as_register and amounts.are_mostly_numbers)
    numbers = amounts.read(amounts.marks[0])
    if np.nansum(numbers % 1):
        return False
    # A spreadsheet drops a postcode's leading zeros, so some are a little shorter.
    digits = np.floor(np.log10(np.abs(numbers[~np.isnan(numbers)]).clip(1))) + 1
    if as_register and not (amounts.unit or amounts.signs == [","]) and digits.max() >= 4:
        return bool(as_code or np.mean(digits >= digits.max() - 1) > 0.9)
    return as_code and (not chosen or _has_few_codes(column))


def _has_few_codes(column: TableColumn) -> bool:
    return len(column.distinct.counts) <= min(_MOST_CODES, len(column.present) / 4)


def _are_serial(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that stand for people or things: all different and close together, or too long to be quantities.

    A name such as `patient_nbr` makes do with less, because such numbers may repeat and have gaps.
    """
    low, high = numbers.min(), numbers.max()
    if len(numbers) < 10 or low < 0 or (np.floor(numbers) != numbers).any():
        return False
    one_length = len(f"{low:.0f}") == len(f"{high:.0f}")
    dense = len(numbers) - 1 <= high - low < 1.1 * len(numbers)
    serial_if_distinct = dense or (one_length and low >= 1e8)
    named = names.named_as_serial(name)
    if not (named or serial_if_distinct):
        return False
    distinct = len(np.unique(numbers))
    if serial_if_distinct and distinct == len(numbers):
        return True
    return named and distinct > 20 and (distinct > len(numbers) / 5 or (one_length and low >= 1e3))


def _is_constant(numbers: np.ndarray) -> bool:
    """But for rounding errors, such as a sum of shares or a difference of equal amounts has."""
    low, high = float(numbers.min()), float(numbers.max())
    size, width = max(-low, high), high - low
    if width <= 1e-12 * size:
        return True
    if size < 1e-9:  # the errors are then small multiples of one power of two
        return not (np.ldexp(numbers, 12 - np.frexp(size)[1]) % 1).any()
    return width <= 1e-6 * size and width < 1 and len(np.unique(numbers)) <= 16  # in single precision


def _scaled(name: str, notation: Notation, numbers: np.ndarray, scaling: str) -> Numbers:
    gaps = np.isnan(numbers)
    median = float(np.median(numbers[~gaps]))
    if scaling == "none":
        return Numbers(name, notation, fill=median)
    filled = np.where(gaps, median, numbers)
    offset, unit = (filled.mean(), filled.std()) if scaling == "standard" else (filled.min(), np.ptp(filled))
    return Numbers(name, notation, None, float(offset), None if _is_constant(filled) else float(unit), median)


def _levels(column: TableColumn, chosen: bool, may_be_text: bool) -> Levels | str:
    codes, levels = levels_of(column)
    stated = int(np.count_nonzero(codes >= 0))
    if not chosen:
        if len(levels) == 1 and stated == len(codes):
            return "constant"
        if may_be_text and _is_free_text(levels, stated):
            return "identifiers or free text"
        if len(levels) > MAX_LEVELS:
            return f"having over {MAX_LEVELS} categories"
    check_spellings(column.name, levels)
    return Levels(column.name, tuple(map(str, levels)), bool(stated < len(codes)))


def _is_free_text(levels: np.ndarray, stated: int) -> bool:
    if len(levels) == stated > 2 or len(levels) > max(stated / 2, 10):
        return True
    return len(levels) > 20 and fmean(len(str(level).split()) for level in levels[:500]) > 6


def _about(features: Collection[Feature], people: People, scaling: str) -> list[str]:
    lines = []
    for kind, used_as, filling in [
        (Numbers, f"numbers, {SCALINGS[scaling]}", "the median"),
        (Levels, "categories, one-hot", "a category"),
    ]:
        used = [people.columns[each.column] for each in features if isinstance(each, kind)]
        if used:
            lines.append(f"{used_as}: {listing([column.name for column in used], 30)}")
        gaps = {
            each.name: np.sum(people.amounts[each.name].gaps if kind is Numbers else ~each.present) for each in used
        }
        filled = [f"{name} ({count:,})" for name, count in gaps.items() if count]
        if filled:
            lines.append(f"gaps filled with {filling}: {listing(filled, 30)}")
    return lines
