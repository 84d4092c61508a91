"""A column's cells, before it is known what they are."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from rfc._util.errors import InputError
from rfc.checks import LARGEST_FEATURE
from rfc.datasets.cells.figures import Figures
from rfc.datasets.cells.text import TEXT, Shaped, any_of, as_numpy, key_of, keys_of, matches, texts
from rfc.datasets.table import RawTable

MISSING = ("?", "na", "n/a", "#n/a", "nan", "null", "\\n")


class Distinct(NamedTuple):
    """A column's different values, other than gaps."""

    codes: np.ndarray  # for each row, the place of its value, or -1
    written: pa.Array
    counts: np.ndarray
    rows: np.ndarray  # one that has each value


class TableColumn:
    """Its arrays have an item for each row.

    Attributes
    ----------
    keys
        Of the cells that are text. Those of the others are empty.
    typed
        The cells that the file's format holds as numbers, which are never in doubt, and NaN for the others.
    present
        Marks the cells that are no gaps.
    missing_numbers
        The numbers that the user says are gaps, however they are written.
    """

    def __init__(self, cells: pd.Series, keys: Shaped, row_word: str, missing: Sequence[str], category: bool) -> None:
        self.name, self.keys = str(cells.name), keys
        self._cells, self._row_word = cells, row_word
        self.is_typed_number = _holds_numbers(cells)
        self.is_typed_category = category
        self.typed = _typed_numbers(cells)
        self.missing_numbers = [float(mark) for mark in missing if re.fullmatch(r"[+-]?(\d+\.?\d*|inf)", mark)]
        self.present = ~(np.isnan(self.typed) & _are_marks(keys, missing))
        if self.missing_numbers:
            self.present &= ~np.isin(self.typed, self.missing_numbers)

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.keys)

    @cached_property
    def distinct(self) -> Distinct:
        rows = np.flatnonzero(self.present)
        cells = self._cells.array
        places, values = (cells if self.present.all() else cells[rows]).factorize()
        codes, examples = np.full(len(cells), -1), np.empty(len(values), int)
        codes[rows], examples[places] = places, rows
        return Distinct(codes, _written(values), np.bincount(places), examples)

    def spellings(self, rows: np.ndarray) -> pa.Array:
        """The marked rows as they were written."""
        return _written(self._cells.array[rows])

    def mostly(self, pattern: str) -> bool:
        """Whether the keys of most rows are like that."""
        counts = self.distinct.counts
        return bool(counts[matches(self.keys.array.take(self.distinct.rows), pattern)].sum() > counts.sum() / 2)

    def finite(self, numbers: np.ndarray) -> np.ndarray:
        """Its numbers, unless one is too large to work with."""
        huge = np.abs(numbers) > LARGEST_FEATURE
        if huge.any():
            where = self.where(int(huge.argmax()))
            raise InputError(f"{where} is infinite or huge; correct it, or use --missing VALUE or --drop COLUMN")
        return numbers

    def where(self, row: int) -> str:
        return f"{self._row_word} {self._cells.index[row]} of column {self.name!r}"

    def quote(self, rows: np.ndarray) -> str:
        """For a message: where the first of the marked rows is, and what it holds."""
        text = self.spellings(rows)[0].as_py()
        return f"{self.where(int(rows.argmax()))} holds {text if len(text) <= 60 else text[:57] + '...'!r}"

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Up to the usual length, as postcodes and account numbers have, and quantities do not."""
        padded = self.keys.like(r"0\d\d+")
        if not padded.any():
            return False
        whole = self.keys.array.filter(self.keys.like(r"\d+")).unique()
        longest = pc.max(pc.binary_length(self.keys.array.filter(padded))).as_py()
        return bool(longest >= np.median(as_numpy(pc.binary_length(whole))))


def columns_of(table: RawTable, names: Iterable[str], missing: Iterable[str] | None) -> dict[str, TableColumn]:
    """`missing` has the marks of a gap, if they are not the usual ones."""
    marks = MISSING if missing is None else list(map(key_of, missing))
    given = {name: table.frame[name] for name in dict.fromkeys(names)}
    cells = {name: _in_plain_types(each) for name, each in given.items()}
    written = {name: _text_cells(each) for name, each in cells.items() if not _holds_numbers(each)}
    no_text, *found = keys_of([pa.repeat(texts([""])[0], len(table.frame)), *written.values()])
    keys = dict(zip(written, found, strict=True))
    return {
        name: TableColumn(each, keys.get(name, no_text), table.row_word, marks, given[name].dtype.name == "category")
        for name, each in cells.items()
    }


def _in_plain_types(cells: pd.Series) -> pd.Series:
    """Numbers stay numbers, and everything else becomes text, as a CSV file would have it."""
    if cells.dtype == object:
        plain = [cell if types.is_integer(cell) or types.is_float(cell) else str(cell) for cell in cells]
        return pd.Series(plain, cells.index, object, cells.name).where(cells.notna())
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _in_plain_types(cells.astype(object).infer_objects())
    return cells if _holds_numbers(cells) or cells.dtype == TEXT else cells.astype(TEXT)


def _holds_numbers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf"


def _written(cells: pd.api.extensions.ExtensionArray) -> pa.Array:
    written = texts(cells.astype(TEXT, copy=False))
    if isinstance(written, pa.ChunkedArray):
        written = written.combine_chunks()
    return written.fill_null("") if written.null_count else written


def _text_cells(cells: pd.Series) -> pa.Array:
    if cells.dtype == object:
        return texts([cell if isinstance(cell, str) else "" for cell in cells])
    return _written(cells.array)


def _typed_numbers(cells: pd.Series) -> np.ndarray:
    if _holds_numbers(cells):
        return cells.to_numpy(float, na_value=np.nan)
    if cells.dtype == object:
        return np.array([np.nan if isinstance(cell, str) else cell for cell in cells], float)
    return np.broadcast_to(np.nan, len(cells))


def _are_marks(keys: Shaped, marks: Sequence[str]) -> np.ndarray:
    """Also where they are empty. A number such as -99 may have been saved as -99.0."""
    if not re.search(r"\d", "".join(marks)):
        return keys.like(any_of(["", *marks]))
    return matches(keys.array, f"|(?:{any_of(marks)})(?:[.,]00?)?")
