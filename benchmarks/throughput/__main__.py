"""Throughput, start-up, the driver's cost and memory, as Parquet and a figure. It needs an idle machine and 12 GB.

Parts that are not asked for keep their rows from an earlier call.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks import pages
from benchmarks.throughput import figure
from benchmarks.throughput.driver import WAYS
from benchmarks.throughput.parts import PARTS, collect


def findings(table: pd.DataFrame) -> Iterator[str]:
    def values(measure: str, by: str) -> pd.Series:
        return table[table.measure == measure].set_index(by).value

    sweep, sizes = values("sweep_queries_per_second", "workers"), values("driver_gb", "trials")
    if len(sweep):
        seconds, gain = values("sweep_seconds", "workers"), sweep[2] / sweep[0]
        yield f"two workers: {gain:.2f} times the in-process rate, {seconds[0] / seconds[2]:.2f} with start-up"
    for way in WAYS:
        for search, cost in values(f"{way}_ms", "search").items():
            yield f"the driver with {way} trials of {search}: {cost:.2f} ms a query"
    if len(sizes):
        growth = values("driver_peak_gb", "trials").iloc[0] / sizes.iloc[4] - 1
        yield f"the driver's peak is {growth:.0%} above its size after {sizes.index[4]:,.0f} trials"


def write_pages(driver: pd.DataFrame) -> None:
    """The driver's costs, and for the manual the workers that follow from them."""
    costs = driver.pivot_table("value", "search", "measure", sort=False)[[f"{way}_ms" for way in WAYS]]
    header = ["Search", "Quick refits", "Refits of a second", "Fewer trials than workers"]
    rows = ([f"`{search}`", *(f"{each:.2f}" for each in row)] for search, row in costs.iterrows())
    pages.put_measured(pages.SPEEDS, "driver", pages.table(header, rows))
    single = driver[driver.search.isna()].set_index("measure").value
    refit = single.adult_refit_seconds
    cases = {"0.02 s": (0.02, "quick"), f"{refit:.2f} s, as for `fair-kmeans` on Adult": (refit, "slow")}
    cases["1 s"] = 1, "slow"
    busy = [
        [text, f"{round(1000 * single.refits_per_query * seconds / costs[f'{way}_ms'].max(), -1):,.0f}"]
        for text, (seconds, way) in cases.items()
    ]
    pages.put(pages.FOLDER.parent / "docs/cluster.md", "busy", pages.table(["A refit takes", "Cores kept busy"], busy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=Path("runs/throughput"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / "throughput.parquet"
    tables = dict(list(pd.read_parquet(path).groupby("part", sort=False))) if path.exists() else {}
    for part in args.parts:
        records = []
        for step in PARTS[part]:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:  # so that no step inherits memory or imports
                records += process.submit(collect, step).result()
        tables[part] = pd.DataFrame(records).assign(part=part)
        table = pd.concat(tables.values(), ignore_index=True).infer_objects()
        table.to_parquet(path)
    if "driver" in args.parts:
        write_pages(tables["driver"])
    figure.draw(table, args.out / "throughput.png")
    print(*findings(table), sep="\n")


if __name__ == "__main__":
    main()
