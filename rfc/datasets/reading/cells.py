"""Splitting delimited text into cells."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rfc.datasets.text import Text, as_numpy, contains, may_have_spaces, text_of

_LEAST_BLOCK, _BLOCK_PER_COLUMN, _MOST_BLOCK = 1 << 22, 1 << 16, 1 << 30  # bytes


def split_cells(content: bytes, delimiter: str, width: int) -> list[Text]:
    """UTF-8 text as `width` + 1 columns, with a row for each line and no spaces at the start of an unquoted cell."""
    if _is_regular(content, delimiter):
        try:
            return _by_arrow(content, delimiter, width)
        except pa.ArrowInvalid:  # a row with more cells
            pass
    return _by_pandas(content, delimiter, width)


def _by_pandas(content: bytes, delimiter: str, width: int) -> list[Text]:
    """Slower, but it takes runs of spaces and stray quotes, and says where a text is broken."""
    grid = pd.read_csv(
        io.BytesIO(content), sep=delimiter, header=None, names=range(width + 1), index_col=False, dtype="str",
        na_filter=False, skip_blank_lines=False, skipinitialspace=True,
    )  # fmt: skip
    return [text_of(cells.fillna("")) for _, cells in grid.items()]


def _is_regular(content: bytes, delimiter: str) -> bool:
    """Whether quotes enclose whole cells, and none could be a padded dash, whose spaces count."""
    if delimiter in ' "' or b'"' not in content:
        return delimiter not in ' "'
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'"(?: *|(?:[^" ]|""| +[!#-,.-~])(?:[^"]|"")*)"| *(?:[^" {ends}][^{ends}]*)?'
    return bool(contains(pa.array([content], pa.large_binary()), rf"^(?:{cell})(?:[{ends}](?:{cell}))*$")[0])


def _by_arrow(content: bytes, delimiter: str, width: int) -> list[Text]:
    table, short = _full_rows(content, delimiter, width)
    if short:
        padded = "".join(f"\n{row.text}{delimiter * (width - row.actual_columns)}" for row in short)
        table = pa.concat_tables([table, _full_rows(padded.encode(), delimiter, width)[0][1:]])
        is_short = np.zeros(len(table), bool)
        is_short[[row.number - 1 for row in short]] = True
        table = table.take(np.where(is_short, len(table) - len(short) + is_short.cumsum(), (~is_short).cumsum()) - 1)
    columns = table.columns
    if b" " in content:
        columns = [pc.ascii_ltrim(each, " ") if _is_indented(each) else each for each in columns]
    return [*columns, pa.repeat(pa.scalar("", pa.large_string()), len(table))]


def _is_indented(cells: Text) -> bool:
    return may_have_spaces(cells) and bool(as_numpy(pc.starts_with(cells, " ")).any())


def _full_rows(content: bytes, delimiter: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have `width` cells or are blank, and those that have fewer."""
    short = []

    def set_aside(row: csv.InvalidRow) -> str:
        short.append(row)
        return "skip" if row.actual_columns < width else "error"

    names, block = (
        list(map(str, range(width))),
        min(_MOST_BLOCK, max(_LEAST_BLOCK, _BLOCK_PER_COLUMN * width, len(content) // 16)),
    )
    while b"\r" in content[block - 1 :: block]:  # Arrow drops a line feed after it, even within quotes
        block += 1
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=b'"' in content,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return table, short
