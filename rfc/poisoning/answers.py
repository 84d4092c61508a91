"""What one refit gave, and how a journal keeps that."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

_JOURNAL = pa.schema(
    {"key": pa.string(), "labels": pa.list_(pa.int32()), "seconds": pa.float64(), "found": pa.string()}
)


@dataclass(frozen=True, eq=False)
class Response:
    """One refit. A refused one has no labels and no scores."""

    labels: np.ndarray | None
    seconds: float
    scores: Mapping[str, Any] = field(default_factory=dict)  # numbers, or lists of them
    notes: Mapping[str, object] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def score(self, metric: str) -> Any:
        return self.scores.get(metric, math.nan)

    def same_as(self, other: "Response") -> bool:
        """In all but its time."""
        if _found(self) != _found(other):
            return False
        if self.labels is None or other.labels is None:
            return self.labels is other.labels
        return np.array_equal(self.labels, other.labels)


def compact(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(labels.max()))


def as_table(answers: Mapping[str, Response]) -> pa.Table:
    """`answers` come by the keys of their questions."""
    rows = [
        {
            "key": key,
            "labels": None if answer.labels is None else answer.labels.astype(np.int32),
            "seconds": answer.seconds,
            "found": _found(answer),
        }
        for key, answer in answers.items()
    ]
    return pa.Table.from_pylist(rows, _JOURNAL)


def from_tables(tables: Iterable[pa.Table]) -> dict[str, Response]:
    answers = {}
    for table in tables:
        for key, labels, seconds, found in zip(*table.columns, strict=True):
            scores, notes, warnings = json.loads(found.as_py())
            clusters = compact(labels.values.to_numpy()) if labels.is_valid else None
            answers[key.as_py()] = Response(clusters, seconds.as_py(), scores, notes, tuple(warnings))
    return answers


def _found(answer: Response) -> str:
    return json.dumps([dict(answer.scores), dict(answer.notes), answer.warnings], default=lambda each: each.tolist())
