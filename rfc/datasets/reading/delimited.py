"""CSV, TSV and their relatives."""

import csv
import io
import re
from itertools import islice

import chardet
import clevercsv
import pandas as pd

from rfc.datasets.reading.layout import find_table
from rfc.datasets.table import RawTable
from rfc.errors import InputError
from rfc.memory import require_memory, total_memory
from rfc.spec import DataSpec

_DELIMITERS = [",", ";", "\t", "|"]
# Other one-byte encodings cannot be told from Windows-1252 by the few accents in a table.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SNIFFED_LINES = 200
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
            delimiter = getattr(clevercsv.Sniffer().sniff("".join(head), _DELIMITERS), "delimiter", "") or " "
        if not re.fullmatch(r"[\t -~]", delimiter):
            raise InputError(f"the columns of {name} need one ASCII character, or tab, as their --delimiter")
        width = max(map(len, csv.reader(head, delimiter=delimiter, skipinitialspace=True)))
        grid = pd.read_csv(
            io.BytesIO(text.encode()), sep=delimiter, header=None, names=range(width + 1), index_col=False, dtype="str",
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        )  # fmt: skip
    except (pd.errors.ParserError, csv.Error, clevercsv.Error) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"cannot read {name}: {cause}. Check the quotes there, or use --delimiter") from None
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


def _check_quotes(grid: pd.DataFrame, delimiter: str, width: int, name: str) -> None:
    """A quote that is never closed in its own row swallows the rows up to the next one."""
    for _, cells in grid.items():
        for row, cell in cells[cells.str.contains("\n", regex=False)].items():
            if width > 2 and any(line.count(delimiter) == width - 1 for line in cell.splitlines()[1:-1]):
                raise InputError(f"a quote on line {row + 1} of {name} is not closed, and takes in the rows below it")


def _decode(stream: io.BufferedIOBase, name: str, encoding: str | None) -> tuple[str, str]:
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
