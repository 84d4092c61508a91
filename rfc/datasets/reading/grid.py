"""The filled cells of a text file or a sheet, before it is known where the table is."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.cells.times import DATE, DURATION
from rfc.datasets.reading.typed import typed

_FIGURE = re.compile(rf"[^\w]*\d[\d\s.,']*(?:e[+-]?\d+)?[^\w]*|{DATE}|{DURATION}")

Row = dict[int, str]  # the text of a line's filled cells, by their columns


def is_figure(folded: str) -> bool:
    """Whether the text looks like a number, a date or a duration."""
    return len(folded) < 100 and bool(_FIGURE.fullmatch(folded))


@dataclass(eq=False)
class CellGrid:
    """Cell i is in `columns[i]`, counted from 0, of `lines[i]`, counted from 1. The lines ascend.

    `cells` are text, or a sheet's Python values.
    """

    cells: pd.api.extensions.ExtensionArray | np.ndarray
    lines: np.ndarray
    columns: np.ndarray
    bare: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # the lines of a text that have no delimiter

    def row(self, line: int) -> Row:
        start, end = np.searchsorted(self.lines, np.array([line, line + 1], self.lines.dtype))
        return dict(zip(self.columns[start:end].tolist(), map(str, self.cells[start:end].tolist()), strict=True))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.r_[True, self.lines[1:] != self.lines[:-1]])

    @cached_property
    def filled(self) -> pd.Series:
        """The number of cells in each line that has any."""
        return pd.Series(np.diff(self._starts, append=len(self.lines)), self.lines[self._starts].astype(int))

    @cached_property
    def blank(self) -> pd.Series:
        """The number of blank lines right above each line that has a cell. A cell may take several lines."""
        heights = np.ones(len(self.filled), int)
        if not isinstance(self.cells, np.ndarray) and self.filled.index[-1] > len(self.filled):
            heights += np.add.reduceat(np.asarray(pc.count_substring(pa.array(self.cells), "\n")), self._starts)
        return pd.Series(np.diff(self.filled.index, prepend=0) - np.r_[1, heights[:-1]], self.filled.index)

    def repeats(self, line: int) -> list[int]:
        """The later lines that equal this one."""
        row = self.row(line)
        first = self.cells[self._starts]
        alike = first == first[self.filled.index.get_loc(line)]
        return [other for other in self.filled.index[alike] if other > line and self.row(other) == row]

    def within(self, lines: np.ndarray) -> np.ndarray:
        """Whether each cell is in one of these lines."""
        return np.repeat(self.filled.index.isin(lines), self.filled)

    def frame(self, lines: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        """Those lines and columns, which ascend. The columns are all that the lines use."""
        kept = self.within(lines)
        starts = np.zeros(columns[-1] + 1, np.int32)
        starts[columns] = np.arange(len(columns)) * len(lines)
        places = starts[self.columns[kept]] + np.repeat(np.arange(len(lines), dtype=np.int32), self.filled[lines])
        sources = np.full((len(columns), len(lines)), -1, np.int32)
        sources.ravel()[places] = np.arange(len(kept), dtype=np.int32)[kept]
        found = {column: self._column(source) for column, source in zip(columns, sources, strict=True)}
        return pd.DataFrame(found, copy=False).set_axis(lines)

    def _column(self, source: np.ndarray) -> pd.Series:
        if isinstance(self.cells, np.ndarray):
            return typed(pd.Series(np.where(source < 0, np.array(None), self.cells[source]), dtype=object))
        return pd.Series(self.cells.take(source, allow_fill=True, fill_value=""))
