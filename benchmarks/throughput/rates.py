"""Queries a second with real clusterers."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs

import rfc
from benchmarks.throughput import textbook
from benchmarks.throughput.measuring import Peaks, Record, attacks
from rfc.datasets import Dataset
from rfc.engine import open_runner, run_all
from rfc.spec import RunSpec

SIZES = (1_000, 3_000, 30_000)
TEXTBOOK_ROWS = 3_000  # the dense method is cubic
_CELL_SECONDS = 3.0


def blobs(n_rows: int) -> Dataset:
    """Ten overlapping blobs in ten dimensions, in which one group's share runs from 0.3 to 0.7."""
    X, labels = make_blobs(n_rows, 10, centers=10, cluster_std=3, random_state=0)
    groups = (np.random.default_rng(0).random(n_rows) < 0.3 + 0.4 * labels / 9).astype(int)
    return Dataset(f"blobs-{n_rows}", X, groups, labels)


class _Clock:
    """As a run's progress: when it last moved."""

    last = 0.0

    def __call__(self, done: int, total: int) -> None:
        self.last = time.perf_counter()


def grid(workers: int) -> Iterator[Record]:
    """Four RACOS trials at once, on prepared clusterers, up to their last query."""
    cells = [(name, blobs(n_rows)) for n_rows in SIZES for name in textbook.METHODS]
    works = [attacks(data, [name], budget=4 * max(workers, 1)) for name, data in cells]  # to prepare and import
    timed = [attacks(data, [name], fraction=[0.15, 0.151, 0.152, 0.153]) for name, data in cells]
    clock = _Clock()
    with open_runner(works + timed, RunSpec(workers=workers), clock) as runner:
        for number, (name, data) in enumerate(cells):
            runner.run(works[number].trials[:1], number)
            query = runner.table("queries", works[number].trials[:1]).seconds.min()
            budget = int(np.clip(_CELL_SECONDS * max(workers, 1) / query / 4, 4, 50))
            trials = [replace(trial, budget=budget) for trial in timed[number].trials]
            with Peaks() as peaks:
                start = time.perf_counter()
                runner.run(trials, len(cells) + number)
            assert set(runner.table("trials", trials).status) == {"done"}
            about = {"clusterer": name, "workers": workers, "rows": len(data.X)}
            yield Record("queries_per_second", 4 * budget / (clock.last - start), **about)
            yield Record("peak_gb", peaks.worker if workers else peaks.driver, **about)


def baseline() -> Iterator[Record]:
    for data in (blobs(n_rows) for n_rows in SIZES if n_rows <= TEXTBOOK_ROWS):
        for name in textbook.METHODS:
            rate = textbook.rate(name, data.X, data.groups)
            yield Record("baseline_queries_per_second", rate, name, rows=len(data.X))


def sweep(workers: int, seeds: int = 6) -> Iterator[Record]:
    """A whole run on DIGITS, in a fresh process. Start-up lasts until the first query is answered."""
    options: dict[str, Any] = {"fraction": [0.05, 0.1, 0.15, 0.2, 0.3], "seeds": seeds, "replays": 3}
    work, moves = attacks(rfc.datasets.load("digits"), ["sfd", "fsc", "kfc"], **options), []

    def progress(done: int, total: int) -> None:
        if done:
            moves.append((time.perf_counter(), done))

    start = time.perf_counter()
    run = run_all([work], RunSpec(workers=workers), progress).seen_as(rfc.Run)
    seconds, ((first, before), (last, total)) = time.perf_counter() - start, (moves[0], moves[-1])
    assert set(run.trials.status) == {"done"}
    yield Record("startup_seconds", first - start, workers=workers)
    yield Record("sweep_seconds", seconds, workers=workers)
    (usage,) = run.about.usage
    yield Record("sweep_driver_cpu_seconds", usage.driver_cpu_seconds, workers=workers)
    yield Record("sweep_job_cpu_seconds", sum(node.cpu_seconds for node in usage.nodes.values()), workers=workers)
    yield Record("sweep_queries_per_second", (total - before) / (last - first), workers=workers)
