"""Reading a CSV file into features at two sizes. Exits 1 if ten times the rows cost over 13 times as much."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import peak_gb, seconds
from rfc.datasets import load

SIZES = (100_000, 1_000_000)


def write(path: Path, n_rows: int) -> None:
    """An identifier, a group, five columns of decimals, five of whole numbers and four of five categories."""
    rng = np.random.default_rng(0)
    columns = {"id": np.arange(n_rows), "sex": rng.choice(["Female", "Male"], n_rows)}
    columns |= {f"amount{i}": rng.lognormal(6, 1, n_rows).round(2) for i in range(5)}
    columns |= {f"count{i}": rng.integers(100, size=n_rows) for i in range(5)}
    columns |= {f"kind{i}": rng.choice(["north", "south", "east", "west", "none"], n_rows) for i in range(4)}
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(path: Path) -> tuple[float, float]:
    before = peak_gb()
    return seconds(load, path, group="sex"), peak_gb() - before


def main() -> int:
    costs = []
    print("| Rows | File (MB) | Time (s) | Memory (GB) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for n_rows in SIZES:
            path = Path(folder, f"{n_rows}.csv")
            fresh.submit(write, path, n_rows).result()
            costs.append(fresh.submit(measure, path).result())
            print(f"| {n_rows:,} | {path.stat().st_size / 1e6:.0f} | {costs[-1][0]:.1f} | {costs[-1][1]:.2f} |")
    ratios = np.divide(costs[1], costs[0])
    print(f"| ratio | | {ratios[0]:.1f} | {ratios[1]:.1f} |")
    return int(ratios.max() > 13)


if __name__ == "__main__":
    sys.exit(main())
