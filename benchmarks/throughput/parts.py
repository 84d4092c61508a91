"""The benchmark's parts. Each step runs in a process of its own."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.throughput import driver, rates
from benchmarks.throughput.measuring import Record
from rfc import ClusteringWarning

Step = Callable[[], Iterator[Record]]

PARTS: dict[str, list[Step]] = {
    "rates": [partial(rates.grid, workers) for workers in (0, 1, 2)],
    "baseline": [rates.baseline],
    "sweep": [partial(rates.sweep, workers) for workers in (0, 2)],
    "driver": [driver.costs],
    "memory": [driver.sizes],
}


def collect(step: Step) -> list[Record]:
    warnings.simplefilter("ignore", ClusteringWarning)
    records = []
    for record in step():
        records.append(record)
        print(*(f"{each:.4g}" if isinstance(each, float) else each for each in record if each is not None), flush=True)
    return records
