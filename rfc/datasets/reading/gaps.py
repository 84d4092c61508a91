"""Closing the wide gaps in a workbook. The library that reads it takes room for every cell up to the furthest."""

import html
import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np

from rfc._util.limits import BYTES, CELLS
from rfc._util.memory import require_memory
from rfc.datasets.reading.layout import check_span

_PEAK_PER_BYTE = 8
_WIDEST = 100  # empty rows or columns that are left as they are
_XLSX_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^>]*?\br=["'])([A-Z]{1,3})(\d{1,7})(["'][^>]*(?<!/)>)(?!</)""")
_ODS_ROW = re.compile(rb"<table:table-row\b(?!-)(?:[^>]*/>|.*?</table:table-row>)", re.DOTALL)
_ODS_GAP = re.compile(rb'(<table:table-cell\b(?![^>]*value-type)[^>]*-repeated=")\d{3,}')
_ODS_DOWN, _ODS_ACROSS = re.compile(rb'(?<=rows-repeated=")\d+'), re.compile(rb'(?<=columns-repeated=")\d+')
_ODS_SHEET = re.compile(rb'<table:table\s[^>]*?table:name="([^"]*)"')
_ODS_CELL, _ODS_SPAN = re.compile(rb"<table:(?:covered-)?table-cell\b[^>]*>"), re.compile(rb'(?<=rows-spanned=")\d+')

Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, each as a row and a column from 0


@dataclass(eq=False)
class Axis:
    """The rows, or the columns, that any sheet fills: where they were, and where they are now, counted from 0."""

    was: np.ndarray
    now: np.ndarray

    @classmethod
    def of(cls, filled: set[int]) -> "Axis":
        was = np.array(sorted(filled), int)
        steps = np.diff(was, prepend=-1)
        return cls(was, np.where(steps > _WIDEST, 2, steps).cumsum() - 1)

    def original(self, places: np.ndarray) -> np.ndarray:
        shifts = np.r_[0, self.was - self.now]
        return places + shifts[np.searchsorted(self.now, places, side="right")]


@dataclass(eq=False)
class Book:
    """A workbook, how its rows and columns have moved, and by sheet the merged cells that the library cannot give."""

    source: Path | io.BytesIO
    rows: Axis = field(default_factory=lambda: Axis.of(set()))
    columns: Axis = field(default_factory=lambda: Axis.of(set()))
    merges: dict[str, list[Merge]] = field(default_factory=dict)


def without_gaps(path: Path) -> Book:
    """An .xls file is left as it is: its sheets have at most 65,536 rows of 256 cells."""
    if not is_zipfile(path):
        return Book(path)
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        BYTES.check(size, str(path))
        require_memory(_PEAK_PER_BYTE * size, f"reading {path}", "save it as CSV or Parquet")
        parts = {name: archive.read(name) for name in archive.namelist()}
    if "content.xml" in parts:
        parts["content.xml"] = _close_ods(parts["content.xml"], str(path))
    rows, columns = _close_xlsx(parts, str(path))
    closed = io.BytesIO()
    with ZipFile(closed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    closed.seek(0)
    return Book(closed, rows, columns, _ods_merges(parts.get("content.xml", b"")))


def _close_xlsx(parts: dict[str, bytes], name: str) -> tuple[Axis, Axis]:
    """Each cell has its address, such as AB12, which is changed in place."""
    sheets = {part: _addresses(content) for part, content in parts.items() if "worksheets/" in part}
    rows = Axis.of({row for _, used, _ in sheets.values() for row in used})
    columns = Axis.of({column for _, _, used in sheets.values() for column in used})
    new_row, new_column = (dict(zip(axis.was.tolist(), axis.now.tolist(), strict=True)) for axis in (rows, columns))

    def moved(cell: re.Match[bytes]) -> bytes:
        column, row = new_column[_number(cell[2])], new_row[int(cell[3]) - 1]
        return b"%s%s%d%s" % (cell[1], _letters(column), row + 1, cell[4])

    for part, (n_filled, used_rows, used_columns) in sheets.items():
        if n_filled:
            last = max(used_rows), max(used_columns)
            height, width = new_row[last[0]], new_column[last[1]]
            check_span((height + 1) * (width + 1), n_filled, f"a sheet of {name}")
            if (height, width) != last:
                parts[part] = _XLSX_CELL.sub(moved, parts[part])
    return rows, columns


def _addresses(sheet: bytes) -> tuple[int, set[int], set[int]]:
    """How many cells are filled, and their rows and columns."""
    count, rows, columns = 0, set(), set()
    for cell in _XLSX_CELL.finditer(sheet):
        count += 1
        columns.add(cell[2])
        rows.add(cell[3])
    return count, {int(row) - 1 for row in rows}, set(map(_number, columns))


def _number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _letters(number: int) -> bytes:
    rest, last = divmod(number, 26)
    return (_letters(rest - 1) if rest else b"") + bytes([ord("A") + last])


def _close_ods(content: bytes, name: str) -> bytes:
    """A row or a cell says how often it repeats. Lines below a gap are then counted as if it had `_WIDEST` rows."""
    n_cells = 0

    def shortened(row: re.Match[bytes]) -> bytes:
        nonlocal n_cells
        if b"value-type" not in row[0]:
            return _ODS_DOWN.sub(lambda count: b"%d" % min(int(count[0]), _WIDEST), row[0])
        n_cells += _count(_ODS_DOWN, row[0]) * sum(map(int, _ODS_ACROSS.findall(row[0])), 1)
        CELLS.check(n_cells, name)
        return row[0]

    return _ODS_ROW.sub(shortened, _ODS_GAP.sub(rb"\g<1>%d" % _WIDEST, content))


def _ods_merges(content: bytes) -> dict[str, list[Merge]]:
    _, *pieces = _ODS_SHEET.split(content)
    merges: dict[str, list[Merge]] = {}
    for name, sheet in zip(pieces[::2], pieces[1::2], strict=True):
        found = merges[html.unescape(name.decode(errors="replace"))] = []
        top = 0
        for row in _ODS_ROW.findall(sheet):
            left = 0
            for cell in _ODS_CELL.findall(row) if _ODS_SPAN.search(row) else []:
                if _count(_ODS_SPAN, cell) > 1:
                    found.append(((top, left), (top + _count(_ODS_SPAN, cell) - 1, left)))
                left += _count(_ODS_ACROSS, cell)
            top += _count(_ODS_DOWN, row)
    return merges


def _count(attribute: re.Pattern[bytes], element: bytes) -> int:
    found = attribute.search(element)
    return int(found[0]) if found else 1
