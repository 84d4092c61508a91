"""Reading CSV files into features and groups, beside `pandas.read_csv` and the release.

Exits 1 if a file takes over twice as many CPU seconds as it took the release. Name files to measure only those.
The release needs `pip install clevercsv`.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.release import HERE, released

LONG, WIDE = (300_000, 16), (3_000, 1_000)
COMMIT = "2b70a65"
REPEATS, MOST = 3, 2
GERMAN = {"sep": ";", "decimal": ","}

# A fresh process reads a small file first, so that no import is timed.
_SCRIPT = """
import json, resource, sys, time, timeit
import pandas
reader, small, path, options, repeats = sys.argv[1:]
if reader == "pandas":
    read = lambda path: pandas.read_csv(path, **json.loads(options))
else:
    from rfc.datasets import load
    read = lambda path: load(path, group="sex")
read(small)
cpu = min(timeit.repeat(lambda: read(path), "import gc; gc.enable()", time.process_time, int(repeats), 1))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([cpu, peak / 1e9]))
"""


def people(n_rows: int, n_columns: int) -> pd.DataFrame:
    """An identifier and a group. Of every 14 other columns, five are decimals, five whole numbers and four words."""
    rng = np.random.default_rng(0)
    columns = {"id": np.arange(n_rows), "sex": rng.choice(["Female", "Male"], n_rows)}
    for at in range(n_columns - 2):
        if at % 14 < 5:
            columns[f"amount{at}"] = rng.lognormal(6, 1, n_rows).round(2)
        elif at % 14 < 10:
            columns[f"count{at}"] = rng.integers(100, size=n_rows)
        else:
            columns[f"kind{at}"] = rng.choice(["north", "south", "east", "west", "none"], n_rows)
    return pd.DataFrame(columns)


def numeric(n_rows: int, n_columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, n_columns - 1)).round(6)).add_prefix("x")
    return table.assign(sex=rng.integers(2, size=n_rows))


def messy(n_rows: int, n_columns: int) -> pd.DataFrame:
    """Two columns are amounts such as "1.234,50 €", which pandas leaves as text."""
    table, swap = people(n_rows, n_columns), str.maketrans(",.", ".,")
    return table.assign(**{name: [f"{x:,.2f} €".translate(swap) for x in table[name]] for name in table.columns[2:4]})


FILES: dict[str, tuple[Callable[[int, int], pd.DataFrame], tuple[int, int], dict[str, str]]] = {
    "long": (people, LONG, {}),
    "long-numeric": (numeric, LONG, {}),
    "long-messy": (messy, LONG, GERMAN),
    "wide": (people, WIDE, {}),
    "wide-numeric": (numeric, WIDE, {}),
}


class Cost(NamedTuple):
    cpu_seconds: float
    peak_gb: float


def measure(reader: str, folder: Path, small: Path, path: Path, options: dict[str, str]) -> Cost:
    """With the `rfc` that is in that folder."""
    command = [sys.executable, "-c", _SCRIPT, reader, str(small), str(path), json.dumps(options), str(REPEATS)]
    return Cost(*json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout))


def main(names: list[str]) -> int:
    slow = False
    print(f"CPU seconds: the least of {REPEATS} runs.\n")
    print(f"| File | Rows x columns | MB | pandas | rfc | {COMMIT} | Ratio | Peak GB, rfc / {COMMIT} |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder, released(COMMIT) as release:
        small, path = Path(folder, "small.csv"), Path(folder, "large.csv")
        for name in names or FILES:
            make, (n_rows, n_columns), options = FILES[name]
            make(100, LONG[1]).to_csv(small, index=False, **options)
            make(n_rows, n_columns).to_csv(path, index=False, **options)
            readers = [("pandas", HERE), ("rfc", HERE), ("rfc", release)]
            theirs, ours, old = (measure(*reader, small, path, options) for reader in readers)
            ratio = ours.cpu_seconds / old.cpu_seconds
            times = " | ".join(f"{each.cpu_seconds:.2f}" for each in (theirs, ours, old))
            size = f"{n_rows:,} x {n_columns:,} | {path.stat().st_size / 1e6:.0f}"
            print(f"| {name} | {size} | {times} | {ratio:.2f} | {ours.peak_gb:.2f} / {old.peak_gb:.2f} |", flush=True)
            slow |= ratio > MOST
    return int(slow)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
