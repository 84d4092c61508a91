"""Tables that come with their columns' names and types: data frames and Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rfc._util.errors import InputError
from rfc._util.limits import BYTES, CELLS, COLUMNS
from rfc._util.memory import require_memory
from rfc.datasets.reading.people import Sample
from rfc.datasets.reading.typed import typed
from rfc.datasets.table import RawTable, unique_names

_BYTES_PER_CELL = 40
_SAMPLE = 200  # rows


def check_size(n_rows: int, n_columns: int, name: str) -> None:
    COLUMNS.check(n_columns, name)
    CELLS.check(n_rows * n_columns, name)
    require_memory(_BYTES_PER_CELL * n_rows * n_columns, f"reading {name}", "save fewer rows or columns")


def read_parquet(path: Path) -> RawTable:
    about = pq.read_metadata(path)
    check_size(about.num_rows, about.num_columns, str(path))
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    BYTES.check(sum(group.total_byte_size for group in groups), str(path))
    CELLS.check(sum(group.column(at).num_values for group in groups for at in range(about.num_columns)), str(path))
    # The file holds a repeated text once, so its size shows only when the repeats are counted.
    schema = about.schema.to_arrow_schema()
    texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string(), pa.binary())]
    table = pq.ParquetFile(path, read_dictionary=texts).read()
    chunks = [
        chunk
        for field, cells in zip(schema, table.columns, strict=True)
        if field.name in texts
        for chunk in cells.chunks
    ]
    sizes = [pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py() for chunk in chunks]
    BYTES.check(sum(sizes), str(path))
    return read_frame(table.cast(schema).replace_schema_metadata(table.schema.metadata), path.stem)


def read_frame(source: object, name: str = "data") -> RawTable:
    """A pandas DataFrame, or anything that speaks Arrow, such as a Polars DataFrame."""
    given = source if isinstance(source, pd.DataFrame) else _from_arrow(source)
    named_index = any(level is not None and level not in given.columns for level in given.index.names)
    frame = given.reset_index(drop=not named_index, allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns")
    frame = frame.set_axis(unique_names(frame.columns), axis=1)
    for column, kind in frame.dtypes.items():
        if pd.api.types.is_object_dtype(kind) or (isinstance(kind, pd.ArrowDtype) and kind.kind in "MmO"):
            frame[column] = typed(frame[column].astype(object))
    _check_first_row(frame, name)
    own = frame.columns[frame.shape[1] - given.shape[1] :]  # without those of the index
    return RawTable(name, frame, given_names=dict(zip(own, given.columns, strict=True)))


def _from_arrow(source: object) -> pd.DataFrame:
    try:
        table = source if isinstance(source, pa.Table) else pa.RecordBatchReader.from_stream(source).read_all()
    except (TypeError, pa.ArrowInvalid):
        kind = type(source).__name__
        raise InputError(f"cannot read a {kind}: pass a name, a path, a DataFrame or an Arrow table") from None
    return table.to_pandas(integer_object_nulls=True, date_as_object=False)


def _check_first_row(frame: pd.DataFrame, name: str) -> None:
    """No row of a frame is skipped, since its results are matched to its rows."""
    if len(frame) < 5 or frame.iloc[:1].select_dtypes("number").notna().any(axis=None):
        return
    top = frame.iloc[:_SAMPLE].to_numpy(object, na_value="")
    rows = [dict(enumerate(map(str, row))) for row in top]
    if Sample(rows[3:]).is_questions(rows[0]):
        raise InputError(f"row 0 of {name} holds questions or units, not a person; drop that row and any like it")
