"""The filled cells of a text file or a sheet, before it is known where the table is."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rfc.datasets.cells.text import TEXT, as_numpy
from rfc.datasets.reading.typed import typed

Row = dict[int, str]  # the text of a row's filled cells, by their columns


class CellGrid:
    """Rows and columns count from 0.

    Attributes
    ----------
    cells
        Text, or a sheet's Python values. The first stands for an empty cell.
    places
        Each cell's place among them.
    lines
        The line on which each row starts, counted from 1. A cell may take several lines.
    bare
        The rows of a text that have no delimiter.
    filled
        The number of cells in each row.
    """

    def __init__(
        self, cells: pa.Array | np.ndarray, places: sparse.csr_array, lines: np.ndarray, bare: Collection[int] = ()
    ) -> None:
        self.cells, self.places, self.lines, self.bare = cells, places, lines, bare
        self.filled = np.diff(places.indptr)

    def row(self, at: int) -> Row:
        own = slice(*self.places.indptr[at : at + 2])
        cells = self.cells.take(self.places.data[own]).tolist()
        return dict(zip(self.places.indices[own].tolist(), map(str, cells), strict=True))

    def rows(self, which: np.ndarray) -> list[Row]:
        """`row` for each."""
        places = self.places[which]
        cells = list(zip(places.indices.tolist(), map(str, self.cells.take(places.data).tolist()), strict=True))
        return [dict(cells[start:end]) for start, end in pairwise(places.indptr)]

    def repeats(self, at: int) -> list[int]:
        """The later rows that equal this one."""
        row = self.row(at)
        rows = at + np.flatnonzero(self.filled[at:] == len(row))
        first = self.cells.take(self.places.data[self.places.indptr[rows]])
        alike = as_numpy(pc.equal(first, first[0])) if isinstance(first, pa.Array) else first == first[0]
        return [other for other in rows[alike][1:] if self.row(other) == row]

    def frame(self, places: sparse.csr_array) -> pd.DataFrame:
        """Some rows and columns of its `places`."""
        return pd.DataFrame(dict(enumerate(map(self._column, places.toarray().T))), copy=False)

    def _column(self, places: np.ndarray) -> pd.Series | pd.api.extensions.ExtensionArray:
        if isinstance(self.cells, pa.Array):
            return pd.arrays.ArrowStringArray(self.cells.take(places.copy()), dtype=TEXT)
        return typed(pd.Series(self.cells.take(places), dtype=object))
