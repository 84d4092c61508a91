"""One whole audit of a large CSV file, in one process: each stage's CPU time, and the peak memory."""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import rfc
from benchmarks.timing import peak_gb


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
    parser.add_argument("--rows", type=int, default=200_000)
    n_rows, watch = parser.parse_args().rows, Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "people.csv"), Path(folder, "audit")
        table(n_rows).to_csv(data, index=False)
        start = time.process_time()
        found = rfc.audit(data, group="sex", drop="segment", k=10, workers=0, out=out, progress=watch)
        total = time.process_time() - start
    stages = watch.seconds | {"reading, single fits and writing": total - sum(watch.seconds.values())}
    print("| Stage | CPU s | Share |\n|---|---|---|")
    for stage, seconds in stages.items():
        print(f"| {stage} | {seconds:.1f} | {seconds / total:.0%} |")
    print(f"\n{n_rows:,} rows: {found.outcome}, in {total:.0f} s of CPU and {peak_gb():.2f} GB")


if __name__ == "__main__":
    main()
