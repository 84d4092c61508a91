"""What a column's cells mean: numbers as people write them, categories in any spelling, and gaps."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from rfc.datasets.amounts import Amounts
from rfc.datasets.kinds import DATE
from rfc.datasets.table import RawTable, fold, listing
from rfc.datasets.text import (
    Text,
    as_floats,
    as_numpy,
    as_pandas,
    contains,
    distinct,
    lengths,
    matches,
    may_have_spaces,
    occurs,
    replaced,
    text_of,
)
from rfc.errors import InputError

MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "\\n")
# Among words, some of these are real values.
_MISSING_NUMBER = (
    "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
_SPACES = r"[\t-\r\x1c-\x1f\x85\pZ]+"
_ODD = r"[^ -~€£¥]|  "  # all that `_folded` could change
_PLAIN = r"[+-]?(\d+\.?\d*|inf)"


class WordsAmongNumbers(InputError):
    """`columns` are mostly numbers. `words` are their other values."""

    def __init__(self, message: str, columns: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns, self.words = columns, words


def _plain_numbers(text: Text) -> np.ndarray | None:
    """The usual column of text, whose numbers need no thought, read at once. None for any other."""
    length = lengths(text)
    filled = length > 0
    stated, length = (text, length) if filled.all() else (text.filter(filled), length[filled])
    try:
        for cell in stated.slice(0, 8).to_pylist():  # a cast that fails takes long over each bad cell
            float(cell)
        found = as_numpy(stated.cast(pa.float64()))
    except ValueError:
        return None
    # Each pattern is tried only on a column whose cells have the lengths for it.
    point = as_numpy(pc.find_substring(stated, "."))
    pointed = point >= 0
    whole = np.where(pointed, point, length)
    doubtful = (whole > 15) | ((whole > 1) & as_numpy(pc.starts_with(stated, "0"))) | ~np.isfinite(found)
    if doubtful.any() and contains(stated.filter(doubtful), r"^0\d|^[+-]?\d{16}|[nN]").any():
        return None
    maybe_thousands = pointed.any() and ((length - whole == 4) == pointed).all()
    if maybe_thousands and matches(stated, r"[+-]?[1-9]\d?\d?\.\d{3}")[pointed].all():
        return None
    numbers = np.full(len(text), np.nan)
    numbers[filled] = found
    if (zeros := numbers == 0).any():
        numbers[zeros] = numbers[zeros.argmax()]  # -0 and 0 are one value
    return numbers


def _folded(key: str) -> str:
    return fold(unicodedata.normalize("NFKC", key)).replace("\u200b", "")


@cache
def _missing_numbers(missing: tuple[str, ...]) -> list[float]:
    return [float(mark) for mark in missing if re.fullmatch(_PLAIN, mark)]


def _among(keys: pa.Array, words: Sequence[str]) -> np.ndarray:
    return as_numpy(pc.is_in(keys, pa.array(words, pa.large_string())))


class ParsedColumn:
    """A column by its distinct values, so that each is looked at once. Row i holds ``values[codes[i]]``.

    Plain numbers are read without them, so they are found only when asked for.
    """

    def __init__(self, cells: pd.Series, row_word: str, missing: tuple[str, ...], numeric: bool = False) -> None:
        self.name, self._row_word, self._index, self._missing = str(cells.name), row_word, cells.index, missing
        self._numeric = numeric  # in the table that a model was fitted on
        self.heading = self.name  # as a hint to what it holds
        self.is_typed_category = isinstance(cells.dtype, pd.CategoricalDtype)
        self._cells = cells.astype(object).infer_objects() if self.is_typed_category else cells
        self._given = cells
        kind = self._cells.dtype
        self.is_typed_date = types.is_datetime64_any_dtype(kind) or types.is_timedelta64_dtype(kind)
        self._text = None if types.is_any_real_numeric_dtype(kind) else text_of(self._cells)
        self._plain = None if self._text is None else _plain_numbers(self._text)
        self.is_typed_number = self._text is None or self._plain is not None
        self._read: dict[str, np.ndarray] = {}  # the values as numbers, by decimal mark

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, Any]:
        if self.is_typed_number:
            return pd.factorize(self._cells if self._plain is None else self._plain)
        return distinct(self._text)

    @cached_property
    def values(self) -> pd.Series:
        return pd.Series(self._distinct[1] if self.is_typed_number else as_pandas(self._written))

    @cached_property
    def _written(self) -> pa.Array:
        return (
            pa.array(self.values.astype("str").tolist(), pa.large_string())
            if self.is_typed_number
            else self._distinct[1]
        )

    @cached_property
    def _present(self) -> np.ndarray:
        if self.is_typed_number:
            return ~np.isin(self._distinct[1], _missing_numbers(self._missing))
        return ~_among(self.keys, self._missing)

    @cached_property
    def codes(self) -> np.ndarray:
        codes, present = self._distinct[0], self._present
        return codes if present.all() else np.where(np.append(present, False)[codes], codes, -1)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self._present) + 1)[1:]

    @cached_property
    def keys(self) -> pa.Array:
        """Equal for spellings that differ only in case, spacing or Unicode form."""
        if not may_have_spaces(self._written):
            return pc.ascii_lower(self._written)
        keys = pc.utf8_trim_whitespace(pc.utf8_lower(self._written))
        if not (odd := contains(keys, _ODD)).any():
            return keys
        return pc.replace_with_mask(keys, odd, pa.array(map(_folded, keys.filter(odd).to_pylist()), keys.type))

    @property
    def gap_marks(self) -> list[str]:
        return self.values[~self._present].astype(str).tolist()

    def where(self, value: int) -> str:
        return f"{self._row_word} {self._index[(self.codes == value).argmax()]} of column {self.name!r}"

    @cached_property
    def _has_figures(self) -> bool:
        """Whether any value could be a number or a date, which spares most text a closer look."""
        return self.is_typed_number or occurs(self.keys, "\\d|inf|[-\N{MINUS SIGN}\N{EN DASH}]")

    @property
    def is_dated(self) -> bool:
        """Whether it has the type of dates, or is mostly spelt as they are."""
        if self.is_typed_date or self.is_typed_number or not self._has_figures:
            return self.is_typed_date
        return self._counts[matches(self.keys, DATE)].sum() > self._counts.sum() / 2

    @cached_property
    def _amounts(self) -> Amounts:
        return Amounts(self._written, self.keys, self._numeric)

    @cached_property
    def _stated(self) -> np.ndarray:
        """The values that are not gaps, if this is a column of numbers."""
        return self._present & (self._amounts.zeros | ~_among(self.keys, _MISSING_NUMBER))

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if only one of the two reads every value as a number."""
        if self.is_typed_number:
            return "." if self._plain is not None and (np.floor(self._plain) < self._plain).any() else None
        if not self._has_figures or not occurs(self.keys, r"\d[.,]|[.,]\d"):
            return None
        marks = [mark for mark, fits in self._amounts.fits.items() if fits[self._stated].all()]
        return marks[0] if len(marks) == 1 and not self.has_leading_zeros else None

    @cached_property
    def _likeliest(self) -> str:
        """The decimal mark that reads the most rows."""
        return max(self._amounts.fits, key=lambda mark: self._counts[self._amounts.fits[mark]].sum())

    @property
    def is_empty(self) -> bool:
        return bool((self.codes < 0 if self._plain is None else np.isnan(self._floats)).all())

    @property
    def is_blank(self) -> bool:
        """Whether it has only gaps, if it is a column of numbers."""
        return self.is_empty or not (self.is_typed_number or self._stated.any())

    def words_among_numbers(self) -> WordsAmongNumbers:
        words = np.flatnonzero(self._stated & ~self._amounts.fits[self._likeliest])
        found = f"{self.where(words[0])} holds {self.values[words[0]]!r}"
        return WordsAmongNumbers(found, [self.name], self.values[words].tolist())

    @cached_property
    def _floats(self) -> np.ndarray:
        if self._plain is None:
            return np.append(self.values.to_numpy(float), np.nan)[self.codes]
        marks = _missing_numbers(self._missing)
        return np.where(np.isin(self._plain, marks), np.nan, self._plain) if marks else self._plain

    def numbers(self, decimal: str | None, strict: bool = True) -> np.ndarray | None:
        """One float per row, NaN in the gaps, or None if this is no column of numbers.

        `decimal` decides a column such as 1.234. If `strict`, words in a column that is mostly numbers are an error.
        """
        if self.is_typed_number:
            return self._floats
        if not self._has_figures:
            return None
        amounts, stated = self._amounts, self._stated
        fits = amounts.fits[self._likeliest] & stated
        if (stated & ~fits).any() or not fits.any():
            numeric = fits | (amounts.with_unit & stated)
            by_rows, by_values = 2 * self._counts[numeric].sum(), 2 * numeric.sum() * (numeric.sum() > 5)
            if strict and (by_rows > self._counts[stated].sum() or by_values > stated.sum()):
                raise self.words_among_numbers()
            return None
        mark = self.decimal or decimal
        if mark is None and (unclear := np.flatnonzero(fits & amounts.marked)).size:
            raise InputError(
                f"{self.where(unclear[0])} holds {self.values[unclear[0]]!r}, which could have a decimal mark or "
                "a thousands separator; say --decimal . or --decimal ,"
            )
        if (mark := mark or self._likeliest) not in self._read:
            self._read[mark] = np.append(amounts.read(fits, mark), np.nan)[self.codes]
        return self._read[mark]

    @cached_property
    def levels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level (-1 in the gaps), and the levels' names.

        Those are numbers where that loses nothing of their spelling, and otherwise the commonest spellings.
        """
        if self._plain is None:
            codes, written = self.codes, self._written
        else:
            codes, written = distinct(text_of(self._given))
            codes[np.isnan(self._floats)] = -1
        counts = np.bincount(codes + 1, minlength=len(written) + 1)[1:]
        used = np.flatnonzero(counts)
        written = written.take(used)
        keys = written if self.is_typed_number else replaced(self.keys.take(used), r"\.$", "")
        level = np.full(len(counts) + 1, -1)
        level[used], names = _levels(keys, written, counts[used])
        return level[codes], names

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Up to the usual length, as postcodes and account numbers have, and quantities do not."""
        if self.is_typed_number or not self._has_figures:
            return False
        starts = self.keys.filter(pc.starts_with(self.keys, "0"))
        if not len(padded := starts.filter(matches(starts, r"0\d\d+"))):
            return False
        whole = self.keys.filter(pc.utf8_is_digit(self.keys))
        return bool(as_numpy(pc.utf8_length(padded)).max() >= np.median(as_numpy(pc.utf8_length(whole))))


def _levels(keys: pa.Array, written: pa.Array, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each spelling's level, and the levels' names."""
    if matches(keys, r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?").all():
        return np.unique(as_floats(replaced(keys, "[.,].*", "")).astype(np.int64), return_inverse=True)[::-1]
    if matches(keys, r"-?\d+(\.\d+)?(e-\d+)?").all():
        numbers = as_floats(keys)
        names, levels = np.unique(numbers, return_inverse=True)
        pairs = zip(numbers.tolist(), keys.to_pylist(), strict=True)
        as_spelt = all(repr(number).removesuffix(".0") == key.removesuffix(".0") for number, key in pairs)
        if len(names) == len(numbers) and np.abs(numbers).max() < 2**53 and as_spelt:
            return levels, names
    tidy = pc.utf8_trim_whitespace(replaced(written, _SPACES, " ")) if may_have_spaces(written) else written
    spellings = pa.record_batch({"key": keys, "rarity": -counts, "name": tidy})
    order = pc.sort_indices(spellings, [(name, "ascending") for name in spellings.schema.names])
    ranks = distinct(keys.take(order))[0]
    levels = np.empty_like(ranks)
    levels[as_numpy(order)] = ranks
    return levels, as_numpy(tidy.take(order))[np.unique(ranks, return_index=True)[1]]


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
