"""Opening a run folder."""

from collections.abc import Sequence
from functools import partial
from os import PathLike

import pyarrow as pa
from pydantic import ValidationError

from rfc._util.errors import InputError
from rfc._util.limits import load_json
from rfc.results import schemas, upgrade
from rfc.results.metadata import AttackPlan, RunInfo
from rfc.results.parquet import read_parquet
from rfc.results.parts import Tables
from rfc.results.states import RunKind
from rfc.results.store import Store
from rfc.results.stored import StoredRun
from rfc.threats.selection import threats_in

_NO_ROWS = pa.schema({"row": pa.int64(), "group": pa.string(), "dataset": pa.string()})


def load_tables(folder: str | PathLike[str]) -> StoredRun:
    store = Store(folder)
    return open_run(store, read_about(store))


def read_about(store: Store) -> RunInfo:
    """A folder's run.json. If it was edited, the message names the first key that is missing or impossible."""
    damaged = f"{store} is not a run folder, or its run.json is damaged"
    try:
        stored = load_json(store.read("run.json"), "it")
    except OSError as error:
        raise InputError(f"{store} is not a run folder: {error}") from None
    except InputError as error:
        raise InputError(f"{damaged}: {error}") from None
    if not isinstance(stored, dict):
        raise InputError(f"{damaged}: it holds no object")
    if stored.get("format_version") not in range(1, schemas.FORMAT_VERSION + 1):
        raise InputError(
            f"{store} has results format {stored.get('format_version')}, "
            f"but this rfc reads formats up to {schemas.FORMAT_VERSION}; upgrade rfc"
        )
    try:
        return RunInfo.model_validate(upgrade.run_json(stored))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{damaged}: {'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}") from None
    except KeyError as error:
        raise InputError(f"{damaged}: it lacks {error}") from None
    except (AttributeError, IndexError, TypeError) as error:
        raise InputError(f"{damaged}: it holds an impossible value ({error})") from None


def open_run(store: Store, about: RunInfo) -> StoredRun:
    return StoredRun(partial(_read, store, Tables(store), about), about, store.location, store)


def layouts(about: RunInfo) -> list[schemas.Layout]:
    """One for each kind of trial that the run has."""
    if about.kind == RunKind.RECONSTRUCTION:
        return [schemas.LEAKAGE]
    plans = about.request or about.trials
    attack = schemas.attack_layout(threats_in(each.selection for each in plans if isinstance(each, AttackPlan)))
    return [attack, schemas.LEAKAGE] if about.kind == RunKind.MIXED else [attack]


def table_schemas(about: RunInfo, rows: pa.Schema) -> dict[str, pa.Schema]:
    return {
        name: layout.build(name, dict.fromkeys(layout.keys), {}, rows).schema
        for layout in layouts(about)
        for name in layout.tables
    }


def _read(store: Store, tables: Tables, about: RunInfo, name: str, trials: Sequence[str] | None = None) -> pa.Table:
    rows = read_parquet(store, "rows") if store.exists("rows.parquet") else _NO_ROWS.empty_table()
    if name == "rows":
        return upgrade.rows(rows, about.datasets[0].name)
    shapes = table_schemas(about, rows.schema)
    if name not in shapes:
        raise InputError(f"the run in {store} has no table {name}")
    tables.require(name, shapes)
    if trials is not None:
        return tables.some(name, trials, shapes[name])
    return tables.read(name, [plan.trial for plan in about.trials], shapes[name])
