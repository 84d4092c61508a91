"""The columns of every per-trial table. Outside scripts rely on them: add, but never rename or remove."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from rfc.metrics import METRICS

FORMAT_VERSION = 1

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_GROUP, _ID = "group", "id"  # the types that these columns have in the data
_METRIC_TYPES = {float: _REAL, int: _WHOLE, list: pa.list_(_REAL)}

KEYS = {
    "trial": _TEXT,
    "dataset": _TEXT,
    "clusterer": _TEXT,
    "search": _TEXT,
    "objective": _TEXT,
    "fraction": _REAL,
    "budget": _WHOLE,
    "seed": _WHOLE,
}
TABLES: dict[str, dict[str, Any]] = {
    "trials": {
        "pool": _REAL,
        "replays": _WHOLE,
        "batch_size": _WHOLE,
        "params": _TEXT,
        "data_hash": _TEXT,
        "status": _TEXT,
        "error": _TEXT,
        "attackers": _WHOLE,
        "scored_rows": _WHOLE,
        "refused_queries": _WHOLE,
        "flipped_rows": _WHOLE,
        "random_flipped_rows": _WHOLE,
        "silhouette_rows": _WHOLE,
        "silhouette_seed": _WHOLE,
        "warnings": pa.list_(_TEXT),
        "selection": _TEXT,
    },
    "results": {
        "condition": _TEXT,
        "replay": _WHOLE,
        "victim_seed": _WHOLE,
        "status": _TEXT,
        "value": _REAL,
        **{name: _METRIC_TYPES[metric.kind] for name, metric in METRICS.items()},
        "notes": _TEXT,
    },
    "queries": {
        "query": _WHOLE,
        "value": _REAL,
        "best": _REAL,
        "seconds": _REAL,
        "status": _TEXT,
        "notes": _TEXT,
    },
    "perturbations": {
        "condition": _TEXT,
        "row": _WHOLE,
        "controlled": pa.bool_(),
        "true_group": _GROUP,
        "reported_group": _GROUP,
        "id": _ID,
    },
    "labels": {"condition": _TEXT, "labels": pa.list_(pa.int32())},
}


def by_column(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def build(name: str, spec: Mapping[str, Any], columns: Mapping[str, Any], rows: pa.Schema) -> pa.Table:
    """One trial's part of a table; empty if `columns` is. NaN becomes null. `rows` is the schema of that table."""
    own = {field.name: field.type for field in rows}
    kinds = {column: own.get(kind) if isinstance(kind, str) else kind for column, kind in TABLES[name].items()}
    arrays = {
        column: pa.array(columns[column] if columns else [], kind, from_pandas=True)
        for column, kind in kinds.items()
        if kind is not None
    }
    n_rows = len(next(iter(arrays.values())))
    return pa.table({key: pa.repeat(pa.scalar(spec[key], kind), n_rows) for key, kind in KEYS.items()} | arrays)
