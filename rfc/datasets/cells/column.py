"""A column by its distinct values, so that each is looked at once."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from rfc._util.errors import InputError
from rfc.checks import LARGEST_FEATURE
from rfc.datasets.cells.figures import Figures
from rfc.datasets.cells.text import TEXT, Shapes, among, as_numpy, key_of, keys_of, matches, texts

MISSING = ("?", "na", "n/a", "#n/a", "nan", "null", "\\n")


class Column:
    """Row i holds the value at ``codes[i]``, and a gap is -1. All other arrays have an item for each value.

    Attributes:
        typed: The values that the file's format holds as numbers, and NaN for the others.
        missing_numbers: The numbers that the user says are gaps, however they are written.
    """

    def __init__(self, cells: pd.Series, row_word: str, missing: Iterable[str] | None) -> None:
        self.name = str(cells.name)
        self._rows, self._row_word = cells.index, row_word
        self.is_typed_category = isinstance(cells.dtype, pd.CategoricalDtype)
        cells = _in_plain_types(cells)
        codes, self._values = cells.array.factorize()
        self.is_typed_number = cells.dtype.kind in "iuf"
        marks = ["", *(MISSING if missing is None else map(key_of, missing))]
        self.missing_numbers = [float(mark) for mark in marks if re.fullmatch(r"[+-]?(\d+\.?\d*|inf)", mark)]
        self.typed = np.full(len(self._values), np.nan)
        if self.is_typed_number:
            self.typed = self._values.to_numpy(float)
        elif cells.dtype == object:
            self.typed = np.array([np.nan if isinstance(value, str) else value for value in self._values], float)
        self.present = ~np.isin(self.typed, self.missing_numbers)
        if not self.is_typed_number:
            self.present &= ~among(self.keys, marks)
            if self.missing_numbers:
                self.present &= ~among(pc.replace_substring_regex(self.keys, r"[.,]00?$", ""), marks)
        self.codes = np.where(np.append(self.present, False)[codes], codes, -1)

    @cached_property
    def written(self) -> pa.Array:
        return texts(self._values.astype(TEXT, copy=False))

    @cached_property
    def keys(self) -> pa.Array:
        return keys_of(self.written)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self._texts)

    @cached_property
    def figures(self) -> Figures:
        return Figures(self._texts, self.shapes)

    @cached_property
    def _texts(self) -> pa.Array:
        """What the format holds as a number is never in doubt, so it has no text here."""
        untyped = np.isnan(self.typed)
        return self.keys if untyped.all() else pc.if_else(untyped, self.keys, "")

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.present) + 1)[1:]

    @property
    def is_empty(self) -> bool:
        return not self.present.any()

    def mostly(self, pattern: str) -> bool:
        """Whether the keys of most rows are like that."""
        return not self.is_typed_number and self.counts[matches(self.keys, pattern)].sum() > self.counts.sum() / 2

    def by_row(self, numbers: np.ndarray) -> np.ndarray:
        """From a number for each value to one for each row, with NaN in the gaps."""
        return np.append(numbers, np.nan)[self.codes]

    def finite(self, numbers: np.ndarray) -> np.ndarray:
        """Its numbers, one for each row, unless one is too large to work with."""
        huge = np.abs(numbers) > LARGEST_FEATURE
        if huge.any():
            where = self.where(self.codes[huge.argmax()])
            raise InputError(f"{where} is infinite or huge; correct it, or use --missing VALUE or --drop COLUMN")
        return numbers

    def where(self, value: int) -> str:
        return f"{self._row_word} {self._rows[(self.codes == value).argmax()]} of column {self.name!r}"

    def quote(self, values: np.ndarray) -> str:
        """For a message: where the first of the marked values is, and what it is."""
        first = int(values.argmax())
        text = self.written[first].as_py()
        return f"{self.where(first)} holds {text if len(text) <= 60 else text[:57] + '...'!r}"

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Up to the usual length, as postcodes and account numbers have, and quantities do not."""
        if self.is_typed_number or not self.shapes.like(r"0\d\d+").any():
            return False
        whole = self.keys.filter(pc.ascii_is_decimal(self.keys))
        lengths = as_numpy(pc.binary_length(whole))
        padded = lengths[as_numpy(pc.starts_with(whole, "0")) & (lengths > 2)]
        return bool(padded.max() >= np.median(lengths))


def _in_plain_types(cells: pd.Series) -> pd.Series:
    """Numbers stay numbers, and everything else becomes text, as a CSV file would have it."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object).infer_objects()
    if cells.dtype == object:
        plain = [cell if _is_number(cell) else str(cell) for cell in cells]
        return pd.Series(plain, cells.index, object).where(cells.notna())
    return cells if cells.dtype.kind in "iuf" or cells.dtype == TEXT else cells.astype(TEXT)


def _is_number(cell: object) -> bool:
    return types.is_integer(cell) or types.is_float(cell)
