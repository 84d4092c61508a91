"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.reading.decoding import check_spellings, read_text
from rfc.datasets.reading.grid import CellGrid, is_figure
from rfc.datasets.reading.layout import find_table
from rfc.datasets.table import RawTable, fold
from rfc.errors import InputError
from rfc.limits import CELLS, COLUMNS, LINE
from rfc.spec import DataSpec

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;|,"  # of two that fit as well, the first is the less likely to be part of a value
_HEAD = 200_000  # characters
_BLOCK = 2_000  # rows
_ADVICE = "Check the quotes there, or use --delimiter"

Record = tuple[int, int, str]  # its first line, its number of cells, and those with NULs between them


def read_delimited(stream: io.BufferedIOBase, name: str, how: DataSpec) -> RawTable:
    text, encoding = read_text(stream, name, how.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), LINE.most))
    with io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="") as lines:
        head = lines.readlines(_HEAD)
        delimiter = {"tab": "\t", "\\t": "\t"}.get(how.delimiter, how.delimiter) or _delimiter(head, how)
        if not re.fullmatch(r"[\t !#-~]", delimiter):
            raise InputError(f"the columns of {name} need one ASCII character, or tab, as their --delimiter")
        CELLS.check(max(text.count(b"\n"), text.count(b"\r")) + text.count(delimiter.encode()), name)
        grid = _grid(_records(chain(head, lines), delimiter, name, _shapes(head, delimiter)), name)
    table = find_table(grid, name, how)
    if not text.isascii():
        check_spellings(table.frame, name)
    short = table.frame.iloc[:, -1] == ""
    if delimiter == " " and short.any():  # no gap can show between spaces
        raise InputError(
            f"line {short.idxmax()} of {name} has too few cells; fill its gaps with NA, or use --delimiter"
        )
    table.decimal = "." if delimiter == "," else None  # any other is also used where the comma is the decimal mark
    if not encoding.lower().startswith(("utf", "ascii")) and how.encoding is None:
        table.notice.insert(0, f"read as {encoding} (--encoding changes that)")
    return table


def _split(lines: Iterable[str], delimiter: str) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(head: list[str], how: DataSpec) -> str:
    """The one that shows the columns that the user named, or else gives the most rows of one length."""
    wanted = {fold(column) for column in how.named if not column.isdigit()}

    def fit(delimiter: str) -> tuple[bool, float]:
        rows = [row for row in _split(head, delimiter) if row]
        split = [row for row in rows if len(row) > 1]
        named = any(wanted & set(map(fold, row)) for row in split[:100])
        return named, max(Counter(map(len, split)).values(), default=0) / max(len(rows), 1)

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    return " " if fits[best] < (False, 0.5) < fit(" ") else best


def _shape(cells: list[str]) -> tuple[bool, ...]:
    return tuple(is_figure(fold(cell)) for cell in cells)


def _shapes(head: list[str], delimiter: str) -> set[tuple[bool, ...]]:
    """Where rows have their figures. That tells them from the lines of a note."""
    shapes = {_shape(line.split(delimiter)) for line in head[:50]}
    return set(filter(any, shapes)) or shapes


def _records(lines: Iterable[str], delimiter: str, name: str, shapes: set[tuple[bool, ...]]) -> Iterator[Record]:
    """A quote that is not closed in its own row takes in the rows up to the next one, or the blank line added here."""
    reader = _split(chain(lines, ["\n"]), delimiter)
    start, line, cells = 1, 1, list[str]()
    try:
        for cells in reader:
            line, start = start, reader.line_num + 1
            if start > line + 1 and _holds_rows(cells, delimiter, shapes):
                raise InputError(
                    f"a quote on line {line} of {name} is not closed, and takes in the rows below it. {_ADVICE}"
                )
            yield line, len(cells), "\0".join(cells)
    except csv.Error:
        raise InputError(f"a quote on line {start} of {name} is not closed for megabytes. {_ADVICE}") from None
    if cells:
        raise InputError(f"a quote on line {line} of {name} is not closed. {_ADVICE}")


def _holds_rows(cells: list[str], delimiter: str, shapes: set[tuple[bool, ...]]) -> bool:
    lines = [line.split(delimiter) for line in delimiter.join(cells).splitlines()]
    whole = [line for line in lines if len(line) >= max(len(cells), 2)]
    return len(whole) > 1 and sum(_shape(line) in shapes for line in whole) > max(1, len(lines) / 2)


def _grid(records: Iterator[Record], name: str) -> CellGrid:
    """Python holds a block of rows at a time, since its strings take several times the room of Arrow's."""
    blocks = [_block(block, name) for block in iter(lambda: list(islice(records, _BLOCK)), [])]
    texts, *places = zip(*blocks, strict=True)
    return CellGrid(pd.array(pa.concat_arrays(texts), "str"), *map(np.concatenate, places))


def _block(records: list[Record], name: str) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of a `CellGrid`."""
    starts, counts, joined = zip(*records, strict=True)
    COLUMNS.check(max(counts), name)
    widths = np.maximum(counts, 1, dtype=np.int32)
    lines = np.repeat(np.array(starts, np.int32), widths)
    columns = np.arange(len(lines), dtype=np.int32) - np.repeat(widths.cumsum(dtype=np.int32) - widths, widths)
    cells = _as_arrow("\0".join(joined))
    filled = (np.asarray(pc.binary_length(cells)) > 0) & ~np.asarray(pc.utf8_is_space(cells))
    return cells.filter(filled), lines[filled], columns[filled], np.array(starts)[widths == 1]


def _as_arrow(joined: str) -> pa.Array:
    """The texts that NULs separate. Arrow holds them end to end, with the place at which each starts."""
    content = f"\0{joined}\0".encode()
    marks = np.flatnonzero(np.frombuffer(content, np.uint8) == 0)
    offsets = marks - np.arange(len(marks))
    return pa.LargeStringArray.from_buffers(
        len(marks) - 1, pa.py_buffer(offsets), pa.py_buffer(content.translate(None, b"\0"))
    )
