"""CSV, TSV and their relatives."""

import io
import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy import sparse

from rfc._util.errors import InputError
from rfc._util.limits import BYTES, CELLS, COLUMNS, LINE
from rfc._util.memory import require_memory
from rfc.datasets.cells.garbling import check_rows
from rfc.datasets.cells.text import as_numpy, texts
from rfc.datasets.reading.decoding import decoded
from rfc.datasets.reading.grid import CellGrid
from rfc.datasets.reading.layout import check_span, find_table
from rfc.datasets.reading.people import is_figure
from rfc.datasets.table import RawTable, fold
from rfc.spec import DataSpec

_DELIMITERS = "\t;|,"  # of two that fit as well, the first is the less likely to be part of a value
_HEAD_BYTES, _BLOCK_BYTES = 200_000, 1 << 30
_PEAK_PER_BYTE = 15
_QUOTED = '"(?:[^"]|"")*"'


class Splitting(NamedTuple):
    """How a delimiter splits the head of a file. The greater is the better."""

    shows_named_columns: bool
    share: float  # of the rows that have the commonest `width` above 1
    width: int


def read_delimited(stream: io.BufferedIOBase, name: str, how: DataSpec) -> RawTable:
    text, encoding = decoded(_content(stream, name), name, how.encoding)
    head = b"".join(text[: max(_HEAD_BYTES, text.find(b"\n", _HEAD_BYTES))].splitlines(keepends=True)[:1000])
    delimiter = "\t" if how.delimiter in ("tab", "\\t") else how.delimiter or _delimiter(head, how)
    if not re.fullmatch(r"[\t !#-~]", delimiter):
        raise InputError(f"the columns of {name} need one ASCII character, or tab, as their --delimiter")
    grid = _grid(text, delimiter, _fit(head, delimiter, how).width, name)
    if not text.isascii():
        check_rows(grid.cells, name)
    table = find_table(grid, name, how)
    short = table.frame.iloc[:, -1] == ""
    if delimiter == " " and short.any():  # no gap can show between spaces
        raise InputError(
            f"line {short.idxmax()} of {name} has too few cells; fill its gaps with NA, or use --delimiter"
        )
    table.decimal = "." if delimiter == "," else None  # any other is also used where the comma is the decimal mark
    if not encoding.lower().startswith(("utf", "ascii")) and how.encoding is None:
        table.notice.insert(0, f"read as {encoding} (--encoding changes that)")
    return table


def _content(stream: io.BufferedIOBase, name: str) -> bytes:
    """The limits are checked first, while holding little: a gzip's size shows only as it is read."""
    if not stream.seekable():  # a pipe
        stream = io.BytesIO(stream.read(BYTES.most + 1))
    size = open_line = 0
    for chunk in iter(lambda: stream.read(LINE.most), b""):
        size += len(chunk)
        BYTES.check(size, name)
        ends = [end for end in (b"\n", b"\r") if end in chunk]
        LINE.check(open_line + min(map(chunk.find, ends), default=len(chunk)), name)
        open_line = len(chunk) - 1 - max(map(chunk.rfind, ends)) if ends else open_line + len(chunk)
    require_memory(_PEAK_PER_BYTE * size, f"reading {name}", "save fewer rows, or use Parquet")
    stream.seek(0)
    return stream.read(size)


def _delimiter(head: bytes, how: DataSpec) -> str:
    """The one that shows the columns that the user named, or else gives the most rows of one length."""
    fits = {delimiter: _fit(head, delimiter, how)[:2] for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    half = (False, 0.5)
    if fits[best] < half and _fit(head, " ", how)[:2] > half:
        return " "
    return best


def _fit(head: bytes, delimiter: str, how: DataSpec) -> Splitting:
    whole, split = _parse(_tidy(head, delimiter), delimiter, 1)
    wanted = {fold(column) for column in how.named if not column.isdigit()}
    named = any(fold(cell).strip('"') in wanted for row in split[:100] for cell in row.text.split(delimiter))
    width, count = max(Counter(row.actual_columns for row in split).items(), key=lambda each: each[1], default=(1, 0))
    n_rows = len(split) + int(np.count_nonzero(pc.binary_length(whole[0])))
    return Splitting(named, count / max(n_rows, 1), width)


def _tidy(text: bytes, delimiter: str) -> bytes:
    """Without the spaces before a cell, which would hide its quote. A blank line at the end shows an open quote."""
    text, start = text + b"\n\n", rf"(^|[\x{ord(delimiter):02x}\r\n])"
    if b" " not in text:
        return text
    whole = pa.scalar(text, pa.large_binary())
    if not pc.match_substring_regex(whole, f"{start} ").as_py():
        return text
    return pc.replace_substring_regex(whole, f"{start}(?: +({_QUOTED})?|({_QUOTED}))", r"\1\2\3").as_py()


def _parse(text: bytes, delimiter: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have `width` cells or are blank, and the others."""
    others = []

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return table, others


def _grid(text: bytes, delimiter: str, usual: int, name: str) -> CellGrid:
    """Arrow parses rows of one width at a time: first those of the `usual` one."""
    line_end = "\n" if b"\n" in text else "\r"
    n_lines, n_delimiters = _count(line_end, text), _count(delimiter, text)
    COLUMNS.check(usual, name)
    CELLS.check(n_lines + n_delimiters, name)
    check_span(n_lines * usual, n_delimiters + n_lines, name)
    table, others = _parse(_tidy(text, delimiter), delimiter, usual)
    widths = np.full(len(table) + len(others), usual)
    is_usual = np.ones(len(widths), bool)
    by_width = defaultdict(list)
    for row in others:
        widths[row.number - 1], is_usual[row.number - 1] = row.actual_columns, False
        # Rows are padded to a few widths. The last may end in an open quote, which would take in its padding.
        padded = row.actual_columns if row.number == len(widths) else 2 ** math.ceil(math.log2(row.actual_columns))
        by_width[padded].append(row)
    COLUMNS.check(widths.max(), name)
    parts = [(table, np.flatnonzero(is_usual))]
    for width, rows in by_width.items():
        lines = "".join(f"{row.text}{delimiter * (width - row.actual_columns)}\n" for row in rows)
        parts.append((_parse(lines.encode(), delimiter, width)[0], np.array([row.number - 1 for row in rows])))
    cells, places = _joined(parts)

    heights = np.ones(len(widths), int)
    if n_lines + 2 > len(widths):  # some cells hold line breaks
        heights += np.add.reduceat(as_numpy(pc.count_substring(cells, line_end))[places.data], places.indptr[:-1])
    blank = as_numpy(pc.or_(pc.equal(cells, cells[0]), pc.utf8_is_space(cells)))
    places.data[blank[places.data]] = 0
    places.eliminate_zeros()
    grid = CellGrid(cells, places, heights.cumsum() - heights + 1, bare=np.flatnonzero(widths == 1))
    _check_quotes(grid, np.flatnonzero(heights > 1), widths, delimiter, name)
    return grid


def _count(letter: str, text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(letter)))


def _joined(parts: list[tuple[pa.Table, np.ndarray]]) -> tuple[pa.Array, sparse.csr_array]:
    """The cells of a `CellGrid`, and their places, from tables and the rows that each has."""
    widths, tops, steps = np.empty((3, sum(len(rows) for _, rows in parts)), np.int32)
    first = 1
    for table, rows in parts:
        widths[rows], tops[rows], steps[rows] = table.num_columns, first + np.arange(len(rows)), len(rows)
        first += len(rows) * table.num_columns
    starts = np.r_[0, widths.cumsum()].astype(np.int32)
    columns = np.arange(starts[-1], dtype=np.int32)
    columns -= starts[:-1].repeat(widths)
    places = steps.repeat(widths)
    places *= columns
    places += tops.repeat(widths)
    chunks = [chunk for table, _ in parts for column in table.columns for chunk in column.chunks]
    return pa.concat_arrays([texts([""]), *chunks]), sparse.csr_array((places, columns, starts))


def _check_quotes(grid: CellGrid, tall: np.ndarray, widths: np.ndarray, delimiter: str, name: str) -> None:
    """A quote that is not closed in its own row takes in the rows up to the next one, or the blank line at the end.

    Those rows have their figures where others do, unlike the lines of a note.
    """

    def shape(cells: list[str]) -> tuple[bool, ...]:
        return tuple(is_figure(fold(cell)) for cell in cells)

    def split(at: int) -> list[list[str]]:
        row = grid.row(at)
        text = delimiter.join(row.get(column, "") for column in range(widths[at]))
        return [line.split(delimiter) for line in text.splitlines()]

    advice = "Check the quotes there, or use --delimiter"
    if grid.filled[-1]:
        raise InputError(f"a quote on line {grid.lines[-1]} of {name} is not closed. {advice}")
    if not len(tall):
        return
    shapes = {shape(line) for line in [line for at in range(len(widths))[:50] for line in split(at)][:50]}
    if any(map(any, shapes)):
        shapes = set(filter(any, shapes))
    for at in tall:
        lines = split(at)
        whole = [line for line in lines if len(line) >= max(widths[at], 2)]
        if len(whole) > 1 and sum(shape(line) in shapes for line in whole) > max(1, len(lines) / 2):
            raise InputError(
                f"a quote on line {grid.lines[at]} of {name} is not closed, and takes in the rows below it. {advice}"
            )
