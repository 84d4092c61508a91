"""Long benchmarks keep each run in a folder, and resume it."""

from pathlib import Path
from typing import Any

import rfc
from rfc.datasets import Dataset


def kept_run(folder: Path, data: Dataset, model: Any, **options: Any) -> rfc.Run:
    return rfc.attack(model, data.X, sensitive_features=data.groups, y=data.labels, dataset=data, out=folder, **options)


def with_interval(mean: float, low: float, high: float) -> str:
    return f"{mean:+.3f} [{low:+.3f}, {high:+.3f}]"
