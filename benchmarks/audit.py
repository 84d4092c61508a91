"""One whole audit of a large table with `fair-kmeans`: its peak memory, and the share of its time in the clusterer.

It runs the command line in this process, from reading the CSV file to the verdict. Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.timing import peak_gb
from rfc.cli import app
from rfc.clustering import Clusterer, Prepared


def table(n_rows: int) -> pd.DataFrame:
    """Ten overlapping segments in eight numbers and a category, each leaning towards one of two groups."""
    rng = np.random.default_rng(0)
    segment = rng.integers(10, size=n_rows)
    numbers = 1.5 * rng.normal(size=(10, 8))[segment] + rng.normal(size=(n_rows, 8))
    return pd.DataFrame(numbers.round(4), columns=[f"x{i}" for i in range(8)]).assign(
        region=rng.choice(["north", "south", "east", "west"], n_rows),
        sex=np.where(rng.random(n_rows) < np.linspace(0.2, 0.7, 10)[segment], "F", "M"),
        segment=segment,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    args = parser.parse_args()
    inside = 0.0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any) -> Any:
            nonlocal inside
            start = time.perf_counter()
            try:
                return method(*args)
            finally:
                inside += time.perf_counter() - start

        return wrapper

    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        table(args.rows).to_csv(data := Path(folder, "people.csv"), index=False)
        for owner, name in [(Clusterer, "prepare"), (Prepared, "reseed"), (Prepared, "solve")]:
            patches.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        options = "--group sex --label segment --clusterer fair-kmeans --budget 50 --seeds 3 --workers 0"
        start = time.perf_counter()
        app(["attack", str(data), *options.split(), "--out", str(Path(folder, "run"))], standalone_mode=False)
        total = time.perf_counter() - start
    print(f"\n{args.rows:,} rows: {total:.0f} s, {inside / total:.1%} in the clusterer (80%), {peak_gb():.2f} GB (4)")
    return int(inside / total < 0.8 or peak_gb() >= 4)


if __name__ == "__main__":
    sys.exit(main())
