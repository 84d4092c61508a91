"""The columns of every per-trial table. Outside scripts rely on them: add, but never rename or remove."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from rfc.metrics import METRICS
from rfc.threats import Threat

FORMAT_VERSION = 2

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
GROUP, ID = "group", "id"  # the types that these columns have in the data
_LABELS = pa.list_(pa.int32())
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
        "clean_balance": REAL,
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
    "labels": {"condition": TEXT, "labels": _LABELS, "fresh_replay": WHOLE, "fresh_labels": _LABELS},
}
# `StoredRun.read` gives these columns, and a run's attribute of the table's name does not. Older folders lack them.
ON_REQUEST = {"labels": ["fresh_replay", "fresh_labels"]}


def by_column(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


class Layout(NamedTuple):
    """One kind of run: the columns that start every table, and each table's further columns."""

    keys: Mapping[str, Any]
    tables: Mapping[str, Mapping[str, Any]]

    @property
    def setting(self) -> list[str]:
        """The keys that the trials of one row of a summary share."""
        return [key for key in self.keys if key not in ("trial", "seed")]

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


def attack_layout(threats: Iterable[type[Threat]]) -> Layout:
    """With the columns that these threats add."""
    added = {name: kind for threat in threats for name, kind in threat.columns.items()}
    return Layout(KEYS, TABLES | {"perturbations": TABLES["perturbations"] | added})


GUESSERS = (
    "majority",
    "no_model",
    "baseline",
    "corrected",
    "estimated",
    "strong",
    "strong_corrected",
    "best",
    "unseen_baseline",
    "unseen_corrected",
    "moved_majority",
    "moved_no_model",
    "moved_best",
    "no_model_weighted",
    "best_weighted",
)
LEAKAGE_SCORES = [
    "effective_tolerance",
    *(f"{name}_{score}" for name in GUESSERS for score in ("accuracy", "balanced_accuracy")),
    "gain",
    "balanced_gain",
    "moved_gain",
    "moved_balanced_gain",
    "moved_share",
    "unfairness",
    "group_gap",
    "target_train_accuracy",
    "target_test_accuracy",
    "estimated_tolerance",
    "exposed_no_model_probability",
    "exposed_with_model_probability",
]

LEAKAGE = Layout(
    keys={
        **dict.fromkeys(["trial", "dataset", "target", "metric"], TEXT),
        "tolerance": REAL,
        "adversary": TEXT,
        "seed": WHOLE,
    },
    tables={
        "reconstruction": {
            **dict.fromkeys(LEAKAGE_SCORES, REAL),
            "best_attack": TEXT,
            "estimated_metric": TEXT,
            "metric_detected": pa.bool_(),
            "power": WHOLE,
            "changed_rows": WHOLE,
            "correction_status": TEXT,
            "correction_gap": REAL,
            "attacked_rows": WHOLE,
            "known": REAL,
            "params": TEXT,
            "data_hash": TEXT,
            "status": TEXT,
            "error": TEXT,
            "warnings": pa.list_(TEXT),
            "code": TEXT,
            "exposed_group": TEXT,
            "stand_in": pa.bool_(),
        },
        "exposure": {
            "row": WHOLE,
            "true_group": GROUP,
            "no_model_guess": GROUP,
            "best_guess": GROUP,
            "corrected_guess": GROUP,
            "no_model_probability": REAL,
            "with_model_probability": REAL,
            "exposure": REAL,
            "revealed": pa.bool_(),
            "moved": pa.bool_(),
            "id": ID,
        },
    },
)
