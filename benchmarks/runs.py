"""Long benchmarks keep each run in a folder, and do not repeat one that is there."""

import shutil
from pathlib import Path
from typing import Any

import rfc
from rfc.datasets import Dataset


def kept_run(folder: Path, data: Dataset, model: Any, **options: Any) -> rfc.Run:
    if (folder / "labels.parquet").exists():
        return rfc.load_run(folder)
    if (folder / "parts").exists():  # it was interrupted
        shutil.rmtree(folder)
    return rfc.attack(model, data.X, sensitive_features=data.groups, y=data.labels, dataset=data, out=folder, **options)


def with_interval(mean: float, low: float, high: float) -> str:
    return f"{mean:+.3f} [{low:+.3f}, {high:+.3f}]"
