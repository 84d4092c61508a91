"""One whole audit of a large CSV file, in one process: each stage's CPU time, and the peak memory."""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import rfc
from benchmarks import pages
from benchmarks.timing import peak_gb

_ROWS = 1_000_000  # the README has the figures of so many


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


class Stopwatch:
    """As an audit's progress: the CPU seconds between the reports of each stage."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._stage, self._last = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.process_time()
        if stage == self._stage:
            self.seconds[stage] += now - self._last
        self._stage, self._last = stage, now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=_ROWS)
    n_rows, watch = parser.parse_args().rows, Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "people.csv"), Path(folder, "audit")
        table(n_rows).to_csv(data, index=False)
        start = time.process_time()
        found = rfc.audit(data, group="sex", drop="segment", k=10, workers=0, out=out, progress=watch)
        total = time.process_time() - start
    stages = watch.seconds | {"reading, single fits and writing": total - sum(watch.seconds.values())}
    shares = pages.table(["Stage", "CPU seconds"], ([stage, f"{seconds:.0f}"] for stage, seconds in stages.items()))
    whole = f"{n_rows:,} rows took {total / 60:.1f} minutes and {peak_gb():.1f} GB. The outcome was `{found.outcome}`."
    print(whole)
    if n_rows == _ROWS:
        pages.put_measured(pages.SPEEDS, "audit", whole, shares)


if __name__ == "__main__":
    main()
