"""CSV, TSV and their relatives."""

import csv
import io
import re
from itertools import islice

import pyarrow.compute as pc

from rfc.datasets.reading.cells import split_cells
from rfc.datasets.reading.layout import find_table
from rfc.datasets.table import RawTable
from rfc.datasets.text import Text, may_have_spaces
from rfc.errors import InputError
from rfc.memory import require_memory, total_memory
from rfc.spec import DataSpec

_DELIMITERS = [",", ";", "\t", "|"]
# Other one-byte encodings cannot be told from Windows-1252 by the few accents in a table.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SNIFFED_LINES, _LEAST_SNIFFED_LINES, _SNIFFED_CHARACTERS = 200, 12, 60_000
_PEAK_PER_BYTE = 15


def read_delimited(stream: io.BufferedIOBase, name: str, how: DataSpec) -> RawTable:
    text, encoding = _decode(stream, name, how.encoding)
    text = text.replace("\0", "")  # the padding of fixed-width exports
    head = [line for line in islice(io.StringIO(text[:1_000_000], newline=None), _SNIFFED_LINES) if line.strip()]
    if not head:
        raise InputError(f"{name} is empty")
    delimiter = {"tab": "\t", "\\t": "\t"}.get(how.delimiter or "", how.delimiter)
    try:
        if delimiter is None:
            delimiter = _delimiter(head)
        if not re.fullmatch(r"[\t !#-~]", delimiter):
            raise InputError(f"the columns of {name} need one ASCII character, or tab, as their --delimiter")
        width = max(map(len, csv.reader(head, delimiter=delimiter, skipinitialspace=True)))
        grid = split_cells(text.encode(), delimiter, width)
    except csv.Error as error:
        raise InputError(f"cannot read {name}: {error}. Check the quotes there, or use --delimiter") from None
    if '"' in text:
        _check_quotes(grid, delimiter, width, name)
    table = find_table(grid, name, how)
    if delimiter == " " and (short := table.frame.iloc[:, -1] == "").any():  # no gap can show between spaces
        raise InputError(
            f"line {short.idxmax()} of {name} has too few cells; fill its gaps with NA, or use --delimiter"
        )
    table.decimal = "." if delimiter == "," else None  # any other is also used where the comma is the decimal mark
    if not encoding.lower().startswith(("utf", "ascii")) and how.encoding is None:
        table.notice.insert(0, f"read as {encoding} (--encoding changes that)")
    return table


def _delimiter(head: list[str]) -> str:
    import clevercsv

    lines = max(_SNIFFED_CHARACTERS // max(map(len, head)), _LEAST_SNIFFED_LINES)  # it is slow over wide ones
    try:
        return getattr(clevercsv.Sniffer().sniff("".join(head[:lines]), _DELIMITERS), "delimiter", "") or " "
    except clevercsv.Error as error:
        raise csv.Error(error) from None


def _check_quotes(grid: list[Text], delimiter: str, width: int, name: str) -> None:
    """A quote that is never closed in its own row swallows the rows up to the next one."""
    for cells in filter(may_have_spaces, grid):
        rows = pc.indices_nonzero(pc.match_substring(cells, "\n"))
        for row, cell in zip(rows.to_pylist(), cells.take(rows).to_pylist(), strict=True):
            if width > 2 and any(line.count(delimiter) == width - 1 for line in cell.splitlines()[1:-1]):
                raise InputError(f"a quote on line {row + 1} of {name} is not closed, and takes in the rows below it")


def _decode(stream: io.BufferedIOBase, name: str, encoding: str | None) -> tuple[str, str]:
    import chardet

    chunks, size = [], 0
    while chunk := stream.read(1 << 24):  # a gzip's size shows only as it is read
        size += len(chunk)
        if _PEAK_PER_BYTE * size <= total_memory():
            chunks.append(chunk)
    require_memory(_PEAK_PER_BYTE * size, f"reading {name}", "save fewer rows or columns, or use Parquet")
    raw = b"".join(chunks)
    encoding = encoding or chardet.detect(raw, max_bytes=size + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text; other formats need their own ending (.parquet, .xlsx, .npz or .gz)")
    try:
        return raw.decode(encoding).removeprefix("\ufeff"), encoding
    except (LookupError, UnicodeError) as error:
        raise InputError(f"cannot read {name} as {encoding}: {error}. Name its encoding with --encoding") from None
