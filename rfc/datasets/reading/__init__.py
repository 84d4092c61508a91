"""One reader for every kind of input. It finds the rows and columns, and leaves the values as they are.

A text file's cells stay text. In other formats, a column has the type that the file gives it.
"""

import gzip
import zlib
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

from rfc._util.errors import InputError
from rfc.datasets.reading.delimited import read_delimited
from rfc.datasets.reading.frames import read_frame, read_parquet
from rfc.datasets.reading.labelled import read_labelled
from rfc.datasets.reading.npz import read_npz
from rfc.datasets.reading.workbook import read_workbook
from rfc.datasets.table import RawTable, listing
from rfc.spec import DataSpec

__all__ = ["read_file", "read_frame", "read_rows"]


def read_file(path: Path, how: DataSpec) -> RawTable:
    """The format follows from the name's ending; any other ending means delimited text."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".npz":
            return read_npz(path, how)
        if suffix in (".parquet", ".pq"):
            return read_parquet(path)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return read_workbook(path, how)
        if suffix in (".dta", ".sav", ".zsav"):
            return read_labelled(path, how)
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as stream:
            return read_delimited(stream, Path(path.stem).stem if suffix == ".gz" else path.stem, how)
    except (OSError, EOFError, BadZipFile, zlib.error, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_rows(path: Path) -> pd.DataFrame:
    """A table with a column `row` of positions in the input."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    frame = read_file(path, DataSpec(header=1)).frame
    if "row" not in frame:
        raise InputError(f"{path} needs a column named row, but has {listing(frame.columns)}")
    rows = pd.to_numeric(frame["row"], errors="coerce")
    bad = ~(rows % 1 == 0).fillna(False)
    if bad.any():
        raise InputError(f"{path} has {frame['row'][bad].iloc[0]!r} in its column row, which is no whole number")
    return frame.assign(row=rows.astype("int64"))
