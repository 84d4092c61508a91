"""The correctors' speed and memory beside their targets. Exits 1 if one is missed."""

import sys
import time
from statistics import median

import numpy as np

from benchmarks.timing import peak_gb, seconds
from rfc.reconstruction import METRICS, correct, correct_general


def problem(n_rows: int, n_groups: int, power: int = 1) -> tuple[np.ndarray, ...]:
    """A guess that gives the groups positive rates from 0.15 to 0.35, then its confidences, predictions and labels."""
    rng = np.random.default_rng(0)
    guess = rng.integers(n_groups, size=n_rows)
    predictions = (rng.random(n_rows) < np.linspace(0.15, 0.35, n_groups)[guess]).astype(int)
    return guess, rng.uniform(1, 2, n_rows) ** power, predictions, rng.integers(2, size=n_rows)


def main() -> int:
    arrays, missed = problem(1_000_000, 2), False
    for metric in METRICS:
        rounds = [
            (seconds(correct, *arrays, metric=metric, tolerance=0.001), seconds(np.argsort, arrays[1]))
            for _ in range(9)
        ]
        ratio = median(ours / sort for ours, sort in rounds)
        missed |= ratio > 4
        print(f"1,000,000 rows, {metric}: {1000 * median(ours for ours, _ in rounds):.0f} ms, {ratio:.2f} argsorts (4)")
    arrays = problem(10_000_000, 2)
    took = max(seconds(correct, *arrays, metric=metric, tolerance=0.001) for metric in METRICS)
    missed |= peak_gb() >= 2
    print(f"10,000,000 rows: at most {took:.1f} s, {peak_gb():.2f} GB with the inputs (2)", flush=True)
    cases = [
        (correct, 100_000, 5, 1),
        (correct, 100_000, 5, 99),
        (correct, 100_000, 5, 0),
        (correct_general, 2_000, 2, 99),
    ]
    for corrector, n_rows, n_groups, power in cases:
        arrays, start = problem(n_rows, n_groups, power), time.perf_counter()
        found = corrector(*arrays, tolerance=0.001)
        took = time.perf_counter() - start
        missed |= took > 75 or not found.gap >= 0
        print(
            f"{corrector.__name__}, {n_rows:,} rows, {n_groups} groups, confidences up to 2^{power}: "
            f"{took:.1f} s, {found.status}, gap {found.gap:.1e}",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
