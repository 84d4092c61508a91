"""Opening a run folder of any format."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import pyarrow as pa

from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc.results import schemas
from rfc.results.metadata import check_metadata
from rfc.results.parts import Tables, conform, read_parquet
from rfc.results.states import RunKind
from rfc.results.store import Store
from rfc.results.stored import StoredRun
from rfc.threats.selection import threats_in

_FORMATS = range(1, schemas.FORMAT_VERSION + 1)
_NO_ROWS = pa.schema({"row": pa.int64(), "group": pa.string(), "dataset": pa.string()})


def load_tables(folder: str | PathLike[str]) -> StoredRun:
    store = Store(folder)
    metadata = read_metadata(store)
    if metadata.get("format_version") not in _FORMATS:
        raise InputError(
            f"{store} has results format {metadata.get('format_version')}, "
            f"but this rfc reads formats up to {schemas.FORMAT_VERSION}; upgrade rfc"
        )
    return open_run(store, metadata)


def read_metadata(store: Store) -> dict[str, Any]:
    try:
        metadata = load_json(store.read("run.json"), "it")
        if not isinstance(metadata, dict):
            raise InputError("it holds no object")
        if metadata.get("format_version") in _FORMATS:
            check_metadata(metadata)
    except OSError as error:
        raise InputError(f"{store} is not a run folder: {error}") from None
    except InputError as error:
        raise InputError(f"{store} is not a run folder, or its run.json is damaged: {error}") from None
    return metadata


def open_run(store: Store, metadata: dict[str, Any]) -> StoredRun:
    return make_run(partial(_read, store, Tables(store), metadata), metadata, store)


def make_run(read: Callable[..., pa.Table], metadata: dict[str, Any], store: Store | None) -> StoredRun:
    datasets = {"datasets": [metadata["data"]]} if "data" in metadata else {}
    return StoredRun(read, datasets | metadata, store.location if store else None, store)


def layouts(metadata: Mapping[str, Any]) -> list[schemas.Layout]:
    attack = schemas.attack_layout(
        threats_in(trial.get("selection") for trial in metadata.get("request", metadata["trials"]))
    )
    kinds = {RunKind.RECONSTRUCTION: [schemas.LEAKAGE], RunKind.MIXED: [attack, schemas.LEAKAGE]}
    return kinds.get(metadata.get("kind", RunKind.ATTACK), [attack])


def table_schemas(kinds: Sequence[schemas.Layout], rows: pa.Schema) -> dict[str, pa.Schema]:
    return {name: kind.build(name, dict.fromkeys(kind.keys), {}, rows).schema for kind in kinds for name in kind.tables}


def _read(
    store: Store, tables: Tables, metadata: Mapping[str, Any], name: str, trials: Sequence[str] | None = None
) -> pa.Table:
    rows = read_parquet(store, "rows") if store.exists("rows.parquet") else _NO_ROWS.empty_table()
    if name == "rows":
        named = "dataset" in rows.column_names
        return rows if named else rows.append_column("dataset", pa.repeat(metadata["data"]["name"], len(rows)))
    if (schema := (shapes := table_schemas(layouts(metadata), rows.schema)).get(name)) is None:
        raise InputError(f"the run in {store} has no table {name}")
    tables.require(name, shapes)
    if trials is not None:
        return tables.some(name, trials, schema)
    whole = tables.read(name, [trial["trial"] for trial in metadata["trials"]], schema)
    return conform(whole, schema) if name == "results" else whole  # an older run lacks the later metrics
