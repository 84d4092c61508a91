"""One reader for every kind of input. It finds the rows and columns, and leaves the values as they are."""

import gzip
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rfc.datasets.reading.delimited import read_delimited
from rfc.datasets.reading.npz import read_npz
from rfc.datasets.reading.workbook import read_workbook
from rfc.datasets.table import RawTable, listing, unique_names
from rfc.errors import InputError
from rfc.memory import require_memory
from rfc.spec import DataSpec

__all__ = ["read_file", "read_frame", "read_rows"]

_BYTES_PER_CELL = 40


def read_file(path: Path, how: DataSpec) -> RawTable:
    """The format follows from the name's ending; any other ending means delimited text."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".npz":
            return read_npz(path, how)
        if suffix in (".parquet", ".pq"):
            file = pq.ParquetFile(path)
            cells = file.metadata.num_rows * file.metadata.num_columns
            require_memory(_BYTES_PER_CELL * cells, f"reading {path}", "save fewer rows or columns")
            return read_frame(file.read(), path.stem)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return read_workbook(path, how)
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as stream:
            return read_delimited(stream, Path(path.stem).stem if suffix == ".gz" else path.stem, how)
    except (OSError, EOFError, BadZipFile, zlib.error, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_frame(source: Any, name: str = "data") -> RawTable:
    """A pandas DataFrame, or anything that speaks Arrow, such as a Polars DataFrame."""
    if not isinstance(source, pd.DataFrame):
        try:
            arrow = source if isinstance(source, pa.Table) else pa.RecordBatchReader.from_stream(source).read_all()
        except (TypeError, pa.ArrowInvalid):
            kind = type(source).__name__
            raise InputError(f"cannot read a {kind}: pass a name, a path, a DataFrame or an Arrow table") from None
        source = arrow.to_pandas(integer_object_nulls=True)
    named_index = any(level is not None and level not in source.columns for level in source.index.names)
    frame = source.reset_index(drop=not named_index, allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns")
    return RawTable(name, frame.set_axis(unique_names(frame.columns), axis=1))


def read_rows(path: Path) -> pd.DataFrame:
    """A table with a column `row` of positions in the input."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    frame = read_file(path, DataSpec(header=1)).frame
    if "row" not in frame:
        raise InputError(f"{path} needs a column named row, but has {listing(frame.columns)}")
    rows = pd.to_numeric(frame["row"], errors="coerce")
    if (bad := ~(rows % 1 == 0)).any():
        raise InputError(f"{path} has {frame['row'][bad].iloc[0]!r} in its column row, which is no whole number")
    return frame.assign(row=rows.astype("int64"))
