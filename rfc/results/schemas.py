"""The columns of every per-trial table. Outside scripts rely on them: add, but never rename or remove."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from rfc.metrics import METRICS

FORMAT_VERSION = 2

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
GROUP, ID = "group", "id"  # the types that these columns have in the data
_METRIC_TYPES = {float: REAL, int: WHOLE, list: pa.list_(REAL)}

KEYS = {
    "trial": TEXT,
    "dataset": TEXT,
    "clusterer": TEXT,
    "search": TEXT,
    "objective": TEXT,
    "fraction": REAL,
    "budget": WHOLE,
    "seed": WHOLE,
}
TABLES: dict[str, dict[str, Any]] = {
    "trials": {
        "pool": REAL,
        "replays": WHOLE,
        "batch_size": WHOLE,
        "params": TEXT,
        "data_hash": TEXT,
        "status": TEXT,
        "error": TEXT,
        "attackers": WHOLE,
        "scored_rows": WHOLE,
        "refused_queries": WHOLE,
        "flipped_rows": WHOLE,
        "random_flipped_rows": WHOLE,
        "silhouette_rows": WHOLE,
        "silhouette_seed": WHOLE,
        "warnings": pa.list_(TEXT),
        "selection": TEXT,
        "code": TEXT,
    },
    "results": {
        "condition": TEXT,
        "replay": WHOLE,
        "victim_seed": WHOLE,
        "status": TEXT,
        "value": REAL,
        **{name: _METRIC_TYPES[metric.kind] for name, metric in METRICS.items()},
        "notes": TEXT,
    },
    "queries": {
        "query": WHOLE,
        "value": REAL,
        "best": REAL,
        "seconds": REAL,
        "status": TEXT,
        "notes": TEXT,
    },
    "perturbations": {
        "condition": TEXT,
        "row": WHOLE,
        "controlled": pa.bool_(),
        "true_group": GROUP,
        "reported_group": GROUP,
        "id": ID,
    },
    "labels": {"condition": TEXT, "labels": pa.list_(pa.int32())},
}


def by_column(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


class Layout(NamedTuple):
    """One kind of run: the columns that start every table, and each table's further columns."""

    keys: Mapping[str, Any]
    tables: Mapping[str, Mapping[str, Any]]

    def build(self, name: str, spec: Mapping[str, Any], columns: Mapping[str, Any], rows: pa.Schema) -> pa.Table:
        """One trial's part of a table; empty if `columns` is. NaN becomes null. `rows` is the schema of that table."""
        own = {field.name: field.type for field in rows}
        kinds = {column: own.get(kind) if isinstance(kind, str) else kind for column, kind in self.tables[name].items()}
        arrays = {
            column: pa.array(columns[column] if columns else [], kind, from_pandas=True)
            for column, kind in kinds.items()
            if kind is not None
        }
        n_rows = len(next(iter(arrays.values())))
        return pa.table(
            {key: pa.repeat(pa.scalar(spec[key], kind), n_rows) for key, kind in self.keys.items()} | arrays
        )


ATTACK = Layout(KEYS, TABLES)
build = ATTACK.build
