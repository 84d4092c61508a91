"""Splitting delimited text into cells. Titles, notes and a trailing delimiter give lines of other lengths."""

import csv

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rfc.datasets.text import Text

_LEAST_BLOCK, _BLOCK_PER_COLUMN, _MOST_BLOCK = 1 << 22, 1 << 16, 1 << 30  # bytes
_QUOTED = '"(?:[^"]|"")*"'
_END = "\0"  # a last line, which a quote that is never closed takes in


def split_cells(content: bytes, delimiter: str, width: int) -> list[Text]:
    """UTF-8 text without NULs as `width` + 1 columns, with a row for each line. A broken one raises `csv.Error`."""
    content = _unindented(content, delimiter) + b"\n" * (not content.endswith((b"\n", b"\r"))) + _END.encode()
    table, odd = _rows_of(width, content, delimiter)
    if (odd[-1].text if odd and width > 1 else table[0][-1].as_py()) != _END:
        raise csv.Error(f"a quote on line {len(table) + len(odd)} is never closed")
    if long := next((row for row in odd if row.actual_columns > width + 1), None):
        raise csv.Error(f"line {long.number} has {long.actual_columns} cells, but the lines above it have {width}")
    table = table.append_column(str(width), pa.repeat(pa.scalar("", pa.large_string()), len(table)))
    table, odd = (table, odd[:-1]) if width > 1 else (table[:-1], odd)
    if odd:
        padded = "".join(f"\n{row.text}{delimiter * (width + 1 - row.actual_columns)}" for row in odd)
        table = pa.concat_tables([table, _rows_of(width + 1, padded.encode(), delimiter)[0][1:]])
        is_odd = np.zeros(len(table), bool)
        is_odd[[row.number - 1 for row in odd]] = True
        table = table.take(np.where(is_odd, len(table) - len(odd) + is_odd.cumsum(), (~is_odd).cumsum()) - 1)
    return table.columns


def _unindented(content: bytes, delimiter: str) -> bytes:
    """Without the spaces before a cell, which would hide its opening quote, or count as cells themselves."""
    ends, start = pa.py_buffer(np.array([0, len(content)], np.int64)), rf"(^|[\x{ord(delimiter):02x}\r\n])"
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(content)])  # with no copy
    if b" " not in content or not pc.match_substring_regex(whole, f"{start} ")[0].as_py():
        return content
    return pc.replace_substring_regex(whole, f"{start}(?: +({_QUOTED})?|({_QUOTED}))", r"\1\2\3")[0].as_py()


def _rows_of(width: int, content: bytes, delimiter: str) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows that have `width` cells or are blank, and the others."""
    odd = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    names = list(map(str, range(width)))
    block = min(_MOST_BLOCK, max(_LEAST_BLOCK, _BLOCK_PER_COLUMN * width, len(content) // 16))
    while b"\r" in content[block - 1 :: block]:  # Arrow drops a line feed after it, even within quotes
        block += 1
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        ), odd
    except pa.ArrowInvalid:
        raise csv.Error("one of its rows runs on for megabytes") from None
