"""How a column's numbers were written in the fit, and so how to read them in any table."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.datasets.cells import times, units
from rfc.datasets.cells.amounts import Amounts
from rfc.datasets.cells.figures import OTHER_MARK, Mark
from rfc.datasets.schema.drift import FALSE_ALARMS, Spread

Readings = dict[tuple[Mark, float], np.ndarray]  # a column's numbers, by the decimal mark and the factor


class Hints(NamedTuple):
    """The decimal mark that the user `said`, and the one that is `usual` in this kind of file."""

    said: Mark | None
    usual: Mark | None


@dataclass(frozen=True)
class Amount:
    """`decimal` and `thousands` are the marks of the fit, if it showed them. `symbol` is its unit, if that is known."""

    decimal: Mark | None = None
    thousands: Mark | None = None
    symbol: str | None = None
    kind: Literal["amount"] = "amount"

    def __post_init__(self) -> None:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("one mark cannot be both for decimals and for thousands")

    @classmethod
    def of(cls, amounts: Amounts, hints: Hints) -> Self:
        if hints.said in amounts.marks:
            return cls(hints.said, OTHER_MARK[hints.said], amounts.unit)
        decimal = amounts.decimal(*hints)
        thousands = OTHER_MARK[decimal]
        signs = amounts.signs
        return cls(decimal if decimal in signs else None, thousands if thousands in signs else None, amounts.unit)

    def read(self, amounts: Amounts, hints: Hints, spread: Spread | None) -> np.ndarray:
        """Where the fit's notation leaves a question open, its `spread` may settle it. Otherwise the user is asked."""
        keys = amounts.column.keys
        if amounts.words.any() and keys.like("true|false")[amounts.stated].all():  # some formats store 1 and 0
            return np.where(amounts.stated, keys.like("true"), np.nan)
        if amounts.words.any():
            amounts = Amounts(amounts.column, expected=True)
        if amounts.words.any():
            raise amounts.words_among_numbers()
        ways = product(self._marks(amounts, hints.said), self._factors(amounts))
        readings = {(mark, factor): _times(amounts.read(mark), factor) for mark, factor in ways}
        if len(readings) > 1 and spread:
            readings = _preferring(readings, lambda numbers: not spread.change(numbers, FALSE_ALARMS))
            readings = _preferring(readings, spread.spans)
        if len({mark for mark, _ in readings}) > 1:
            usual = amounts.decimal(*hints)
            readings = {way: each for way, each in readings.items() if way[0] == usual}
        if len(readings) > 1:
            ours = "had no % sign" if amounts.unit else "was in %"
            raise InputError(
                f"{amounts.column.quote(amounts.stated)}, and in the fit that column {ours}. 12% could be 12 or "
                "0.12, and the values do not show which; write them as in the fit"
            )
        return readings.popitem()[1]

    def _marks(self, amounts: Amounts, said: Mark | None) -> list[Mark]:
        if not amounts.in_doubt:
            return amounts.marks[:1]
        if said:
            return [said]
        if self.decimal in amounts.signs:
            return [self.decimal]
        if self.thousands in amounts.signs:
            return [OTHER_MARK[self.thousands]]
        return amounts.marks

    def _factors(self, amounts: Amounts) -> list[float]:
        """What may turn its figures into the fit's. A spreadsheet shows a unit, but does not store it."""
        ours, theirs = self.symbol, amounts.unit
        if ours is None or ours == theirs or not np.nansum(np.abs(amounts.read(amounts.marks[0]))):
            return [1]
        if {ours, theirs} == {"%", ""}:
            return [1, 100 if ours else 0.01]
        if (ours and theirs) or units.is_multiple(theirs):
            raise InputError(
                f"column {amounts.column.name!r} is in {theirs!r}, but in the fit it "
                f"{f'was in {ours!r}' if ours else 'had no unit'}; convert it"
            )
        return [1]


def _preferring(readings: Readings, fits: Callable[[np.ndarray], bool]) -> Readings:
    fitting = {way: numbers for way, numbers in readings.items() if fits(numbers)}
    return fitting if fitting else readings


def _times(numbers: np.ndarray, factor: float) -> np.ndarray:
    """0.29 times 100 must be 29, since it may be a point at which groups are cut."""
    return numbers if factor == 1 else np.round(numbers * factor, 12)


@dataclass(frozen=True)
class Date:
    """It counts in days from `first_day`."""

    first_day: datetime
    kind: Literal["date"] = "date"

    def read(self, amounts: Amounts, hints: Hints, spread: Spread | None) -> np.ndarray:
        return times.days_since(pd.to_datetime(self.first_day, utc=True), amounts.column)


@dataclass(frozen=True)
class Duration:
    """It counts in days."""

    kind: Literal["duration"] = "duration"

    def read(self, amounts: Amounts, hints: Hints, spread: Spread | None) -> np.ndarray:
        return times.lengths_in_days(amounts)


Notation = Amount | Date | Duration
