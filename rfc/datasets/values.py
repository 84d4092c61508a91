"""What a column's cells mean: numbers as people write them, categories in any spelling, and gaps."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from rfc.datasets.amounts import Amounts
from rfc.datasets.table import RawTable, fold, listing
from rfc.errors import InputError

MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "\\n")
# Among words, some of these are real values.
_MISSING_NUMBER = (
    "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
_PLAIN = r"[+-]?(\d+\.?\d*|inf)"


class WordsAmongNumbers(InputError):
    """`columns` are mostly numbers. `words` are their other values."""

    def __init__(self, message: str, columns: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns, self.words = columns, words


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

    def __init__(self, cells: pd.Series, row_word: str, missing: Collection[str], numeric: bool = False) -> None:
        self.name, self._row_word, self._cells = str(cells.name), row_word, cells
        self._numeric = numeric  # in the table that a model was fitted on
        self.heading = self.name  # as a hint to what it holds
        self.is_typed_category = isinstance(cells.dtype, pd.CategoricalDtype)
        if self.is_typed_category:
            cells = cells.astype(object).infer_objects()
        self.is_typed_number = types.is_any_real_numeric_dtype(cells)
        self.is_typed_date = types.is_datetime64_any_dtype(cells) or types.is_timedelta64_dtype(cells)
        self._shows_point = self._was_text = False
        if not self.is_typed_number:
            cells = cells.astype("str").where(cells.notna())
            if (plain := _plain_numbers(cells)) is not None:
                self._shows_point = bool((plain % 1 > 0).any())
                self.is_typed_number, self._was_text, cells = True, True, plain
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

    @property
    def gap_marks(self) -> list[str]:
        return self.values[~self._present].astype(str).tolist()

    def where(self, value: int) -> str:
        return f"{self._row_word} {self._cells.index[(self.codes == value).argmax()]} of column {self.name!r}"

    def mostly(self, pattern: str) -> bool:
        return self._counts[self.keys.str.fullmatch(pattern)].sum() > self._counts.sum() / 2

    @cached_property
    def _amounts(self) -> Amounts:
        return Amounts(self.values, self.keys, self._numeric)

    @cached_property
    def _stated(self) -> np.ndarray:
        """The values that are not gaps, if this is a column of numbers."""
        return self._present & (self._amounts.zeros | ~self.keys.isin(_MISSING_NUMBER).to_numpy())

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if only one of the two reads every value as a number."""
        if self.is_typed_number:
            return "." if self._shows_point else None
        if not self.keys.str.contains(r"\d[.,]|[.,]\d").any():  # which spares most text a closer look
            return None
        marks = [mark for mark, fits in self._amounts.fits.items() if fits[self._stated].all()]
        return marks[0] if len(marks) == 1 and not self.has_leading_zeros else None

    @cached_property
    def _likeliest(self) -> str:
        """The decimal mark that reads the most rows."""
        return max(self._amounts.fits, key=lambda mark: self._counts[self._amounts.fits[mark]].sum())

    @property
    def is_blank(self) -> bool:
        """Whether it has only gaps, if it is a column of numbers."""
        return not (self._present if self.is_typed_number or not self._present.any() else self._stated).any()

    def words_among_numbers(self) -> WordsAmongNumbers:
        words = np.flatnonzero(self._stated & ~self._amounts.fits[self._likeliest])
        found = f"{self.where(words[0])} holds {self.values[words[0]]!r}"
        return WordsAmongNumbers(found, [self.name], self.values[words].tolist())

    def numbers(self, decimal: str | None, strict: bool = True) -> np.ndarray | None:
        """One float per row, NaN in the gaps, or None if this is no column of numbers.

        `decimal` decides a column such as 1.234. If `strict`, words in a column that is mostly numbers are an error.
        """
        if self.is_typed_number:
            return np.r_[self.values.to_numpy(float), np.nan][self.codes]
        amounts, stated = self._amounts, self._stated
        fits = amounts.fits[self._likeliest] & stated
        if (stated & ~fits).any() or not fits.any():
            numeric = fits | (amounts.with_unit & stated)
            by_rows, by_values = 2 * self._counts[numeric].sum(), 2 * numeric.sum() * (numeric.sum() > 5)
            if strict and (by_rows > self._counts[stated].sum() or by_values > stated.sum()):
                raise self.words_among_numbers()
            return None
        mark = self.decimal or decimal
        if mark is None and (unclear := np.flatnonzero(fits & amounts.figures.str.contains("[.,]"))).size:
            raise InputError(
                f"{self.where(unclear[0])} holds {self.values[unclear[0]]!r}, which could have a decimal mark or "
                "a thousands separator; say --decimal . or --decimal ,"
            )
        numbers = np.full(len(fits) + 1, np.nan)
        numbers[:-1][fits] = amounts.read(fits, mark or self._likeliest)
        return numbers[self.codes]

    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level (-1 in the gaps), and the levels' names.

        Those are numbers where that loses nothing of their spelling, and otherwise the commonest spellings.
        """
        codes, values = self.codes, self.values
        if self._was_text:
            codes, written = pd.factorize(self._cells.astype("str").where(codes >= 0))
            values = pd.Series(written)
        used = np.unique(codes[codes >= 0])
        keys = values[used].astype("str") if self.is_typed_number else self.keys[used].str.removesuffix(".")
        spellings = pd.DataFrame({"key": keys, "rarity": -np.bincount(codes[codes >= 0])[used]})
        spellings["name"] = values[used].astype("str").str.replace(r"\s+", " ", regex=True).str.strip()
        if keys.str.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?").all():
            spellings["key"] = spellings["name"] = keys.str.replace(r"[.,].*", "", regex=True).astype(np.int64)
        elif keys.str.fullmatch(r"-?\d+(\.\d+)?(e-\d+)?").all():
            numbers = keys.astype(float)
            spelt = pd.Series([repr(each).removesuffix(".0") for each in numbers.tolist()], keys.index)
            if numbers.is_unique and numbers.abs().max() < 2**53 and (spelt == keys.str.removesuffix(".0")).all():
                spellings["key"] = spellings["name"] = numbers
        spellings = spellings.sort_values(["key", "rarity", "name"])
        level = np.full(len(values) + 1, -1)
        level[spellings.index] = pd.factorize(spellings.key)[0]
        return level[codes], spellings.drop_duplicates("key").name.to_numpy()

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Up to the usual length, as postcodes and account numbers have, and quantities do not."""
        if self.is_typed_number or not (padded := self.keys[self.keys.str.fullmatch(r"0\d\d+")]).size:
            return False
        return padded.str.len().max() >= self.keys[self.keys.str.isdigit()].str.len().median()


class Columns:
    """A table's columns, read with one decimal mark where they leave it open."""

    def __init__(
        self, table: RawTable, decimal: str | None, missing: Iterable[str] | None, numeric: Collection[str] = ()
    ) -> None:
        marks = MISSING if missing is None else ("", *(fold(str(mark)) for mark in missing))
        self._columns = {
            name: ParsedColumn(cells, table.row_word, marks, name in numeric) for name, cells in table.frame.items()
        }
        if table.index in self._columns:
            self._columns[table.index].heading = "index"
        shown = {column.decimal for column in self._columns.values()} - {None}
        self.decimal = decimal or (shown.pop() if len(shown) == 1 else table.decimal)

    def __getitem__(self, name: str) -> ParsedColumn:
        return self._columns[name]

    def refusal(self, found: Sequence[WordsAmongNumbers], features: bool = True) -> WordsAmongNumbers:
        """One message for all such columns, with options that can be typed as they stand."""
        names, words = [each.columns[0] for each in found], {word for each in found for word in each.words}
        ways = ["correct the cells"]
        if len(words) <= 3:  # the option replaces the usual marks, so those in use are repeated
            marks = {mark.strip() for column in self._columns.values() for mark in column.gap_marks} | words
            ways.append(f"make them gaps with {_options('--missing', sorted(marks - {''}))}")
        if features:
            ways += [f"read codes as categories with {_options('--categorical', names)}", "leave them out with --drop"]
        message = f"{', and '.join(map(str, found))} among numbers; {', or '.join(ways)}"
        return WordsAmongNumbers(message, names, sorted(words))


def _options(flag: str, values: Sequence[str]) -> str:
    return " ".join(f"{flag} {shlex.quote(listing([value]))}" for value in values)
