"""What a column's cells mean: numbers as people write them, categories in any spelling, and gaps."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from rfc.datasets.table import RawTable, fold
from rfc.errors import InputError

MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "\\n")
# Among words, some of these are real values.
_MISSING_NUMBER = (
    "none",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
    ".",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "#name?",
    "#null!",
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
DATE = rf"(?:{_DAY})(?:[ t,].*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"

_PLAIN = r"[+-]?(\d+\.?\d*|inf)"
_UNITS = r"[$€£¥₹%]"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"


_THOUSANDS = {".": ",", ",": "."}
_PATTERNS = {decimal: _number_pattern(decimal, thousands) for decimal, thousands in _THOUSANDS.items()}


def _plain_numbers(cells: pd.Series) -> pd.Series | None:
    """The usual column of text, whose numbers need no thought, read at once. None for any other."""
    text = pa.array(cells)
    try:
        numbers = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    except pa.ArrowInvalid:
        return None
    pointed, maybe_thousands, odd = (
        pc.sum(pc.match_substring_regex(text, pattern)).as_py()
        for pattern in (r"\.", r"^[+-]?[1-9]\d?\d?\.\d{3}$", r"^0\d|^[+-]?\d{16}|[nN]")
    )
    return (
        None if odd or (pointed and pointed == maybe_thousands) else pd.Series(numbers.to_numpy(zero_copy_only=False))
    )


class ParsedColumn:
    """A column by its distinct values, so that each is looked at once. Row i holds ``values[codes[i]]``."""

    def __init__(self, cells: pd.Series, row_word: str, missing: Collection[str]) -> None:
        self.name, self._row_word, self._index = str(cells.name), row_word, cells.index
        self.is_typed_category = isinstance(cells.dtype, pd.CategoricalDtype)
        if self.is_typed_category:
            cells = cells.astype(object).infer_objects()
        self.is_typed_number = types.is_any_real_numeric_dtype(cells)
        self.is_typed_date = types.is_datetime64_any_dtype(cells) or types.is_timedelta64_dtype(cells)
        self._shows_point = False
        if not self.is_typed_number:
            cells = cells.astype("str").where(cells.notna())
            if (plain := _plain_numbers(cells)) is not None:
                self._shows_point = bool((plain % 1 > 0).any())
                self.is_typed_number, cells = True, plain
        codes, values = pd.factorize(cells)
        self.values = pd.Series(values)
        if self.is_typed_number:
            self._present = ~np.isin(values, [float(mark) for mark in missing if re.fullmatch(_PLAIN, mark)])
        else:
            self._present = ~self.keys.isin(missing).to_numpy()
        self.codes = np.where(np.r_[self._present, False][codes], codes, -1)
        self._counts = np.bincount(self.codes[self.codes >= 0], minlength=len(values))

    @cached_property
    def keys(self) -> pd.Series:
        """Equal for spellings that differ only in case, spacing or Unicode form."""
        keys = self.values.astype("str").str.lower().str.strip()
        odd = keys.str.contains(r"[^ -~]|  ")
        keys[odd] = [fold(unicodedata.normalize("NFKC", value)).replace("\u200b", "") for value in keys[odd]]
        return keys

    def where(self, value: int) -> str:
        return f"{self._row_word} {self._index[(self.codes == value).argmax()]} of column {self.name!r}"

    def mostly(self, pattern: str) -> bool:
        return self._counts[self.keys.str.fullmatch(pattern)].sum() > 0.9 * self._counts.sum()

    @cached_property
    def _figures(self) -> pd.Series:
        """The keys without currency and percent signs, and with a plain minus."""
        figures = self.keys.str.replace("\N{MINUS SIGN}", "-").str.replace(rf" ?{_UNITS} ?", "", regex=True)
        return figures.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)

    @cached_property
    def _fits(self) -> dict[str, np.ndarray]:
        return {mark: self._figures.str.fullmatch(pattern).to_numpy() for mark, pattern in _PATTERNS.items()}

    @cached_property
    def _stated(self) -> np.ndarray:
        """The values that are not gaps, if this is a column of numbers."""
        return self._present & ~self.keys.isin(_MISSING_NUMBER).to_numpy()

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if only one of the two reads every value as a number."""
        if self.is_typed_number:
            return "." if self._shows_point else None
        marks = [mark for mark, fits in self._fits.items() if fits[self._stated].all()]
        return marks[0] if len(marks) == 1 else None

    def numbers(self, decimal: str | None, strict: bool = True) -> np.ndarray | None:
        """One float per row, NaN in the gaps, or None if this is no column of numbers.

        `decimal` decides a column such as 1.234. If `strict`, a few words among many numbers are an error.
        """
        if self.is_typed_number:
            return np.r_[self.values.to_numpy(float), np.nan][self.codes]
        best = max(self._fits, key=lambda mark: self._counts[self._fits[mark]].sum())
        fits = self._fits[best] & self._stated
        if not fits.any():
            return None
        if (words := np.flatnonzero(self._stated & ~fits)).size:
            if strict and fits.sum() > 5 and self._counts[fits].sum() >= 0.9 * self._counts[self._stated].sum():
                raise InputError(
                    f"{self.where(words[0])} holds {self.values[words[0]]!r} among numbers; correct it, "
                    "or use --missing VALUE, --categorical COLUMN or --drop COLUMN"
                )
            return None
        mark = self.decimal or decimal
        if mark is None and (unclear := np.flatnonzero(fits & self._figures.str.contains("[.,]"))).size:
            raise InputError(
                f"{self.where(unclear[0])} holds {self.values[unclear[0]]!r}, which could have a decimal mark or "
                "a thousands separator; say --decimal . or --decimal ,"
            )
        plain = self._figures[fits].str.replace(f"[{_THOUSANDS[mark or best]}{_SPACERS}]", "", regex=True)
        numbers = np.full(len(fits) + 1, np.nan)
        numbers[:-1][fits] = plain.str.replace(",", ".").astype(float)
        return numbers[self.codes]

    def levels(self, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level (-1 in the gaps) and the levels' names: numbers, or their commonest spellings."""
        if not self.has_leading_zeros and (numbers := self.numbers(decimal or ".", strict=False)) is not None:
            whole = np.isnan(numbers) | ((numbers == numbers.round()) & (np.abs(numbers) < 2**53))
            if not (np.abs(numbers) >= 2**53).any():  # or distinct long codes would become one
                codes, names = pd.factorize(numbers, sort=True)
                return codes, names.astype(np.int64) if whole.all() else names
        spellings = pd.DataFrame(
            {"key": self.keys.str.removesuffix("."), "rarity": -self._counts, "name": self.values.astype("str")}
        )
        spellings = spellings[self._present].sort_values(["key", "rarity", "name"])
        level = np.full(len(self.values) + 1, -1)
        level[spellings.index] = pd.factorize(spellings.key)[0]
        names = spellings.drop_duplicates("key").name.str.replace(r"\s+", " ", regex=True).str.strip()
        return level[self.codes], names.to_numpy(object)

    @cached_property
    def has_leading_zeros(self) -> bool:
        """As postcodes and account numbers have, and quantities do not."""
        return not self.is_typed_number and bool(self.keys.str.fullmatch(r"0\d\d+").any())


class Columns:
    """A table's columns, read with one decimal mark where they leave it open."""

    def __init__(self, table: RawTable, decimal: str | None, missing: Iterable[str] | None) -> None:
        marks = MISSING if missing is None else ("", *(fold(str(mark)) for mark in missing))
        self._columns = {name: ParsedColumn(cells, table.row_word, marks) for name, cells in table.frame.items()}
        shown = {column.decimal for column in self._columns.values()} - {None}
        self.decimal = decimal or (shown.pop() if len(shown) == 1 else table.decimal)

    def __getitem__(self, name: str) -> ParsedColumn:
        return self._columns[name]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def looks_like_date(name: str) -> bool:
    """Only the name gives away a date that a spreadsheet has turned into a number."""
    return not {"date", "datetime", "timestamp"}.isdisjoint(_words(name).split())


def looks_like_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"(.* )?(id|uuid|guid)|index|unnamed \d+|row( no| number)?", _words(name)))
