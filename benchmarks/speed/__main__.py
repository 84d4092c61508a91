"""Whole commands and fits, each beside the release, or another commit, in one run."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.audit import table
from benchmarks.release import COMMIT, HERE, released

_PATIENCE = 300  # seconds for one measurement


def probe(folder: Path, *arguments: object) -> dict[str, float]:
    """One that takes too long counts as just so long."""
    command = [sys.executable, "-", *map(str, arguments)]
    source = Path(__file__).with_name("probes.py").read_bytes()
    try:
        done = subprocess.run(command, input=source, cwd=folder, stdout=subprocess.PIPE, check=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        return {"seconds": _PATIENCE, "cost": math.nan}
    return json.loads(done.stdout)


def command(folder: Path, text: str) -> dict[str, float]:
    """From start to finish, with a folder and its report. CPU seconds count only this command's own process."""
    with tempfile.TemporaryDirectory() as out:
        start, cpu = time.perf_counter(), _childrens_cpu()
        arguments = [sys.executable, "-m", "rfc", *text.split(), "--out", out]
        subprocess.run(arguments, cwd=folder, capture_output=True, check=True)
        return {"seconds": time.perf_counter() - start, "cpu_seconds": _childrens_cpu() - cpu}


def _childrens_cpu() -> float:
    return os.times().children_user + os.times().children_system


def compared(what: str, before: dict[str, float], now: dict[str, float], measure: str = "seconds") -> str:
    unit, gain = "s of CPU" if measure == "cpu_seconds" else "s", before[measure] / now[measure]
    parts = [f"{what}: {before[measure]:.3g} {unit} before, {now[measure]:.3g} now, {gain:.1f} times as fast"]
    if "units" in before and "units" in now:
        parts.append(f"{before['units']:.3f} to {now['units']:.3f} units")
    if "cost" in now:
        parts.append(f"cost {now['cost'] / before['cost'] - 1:+.3%}")
    return ", ".join(parts)


def _side_by_side(earlier: Path, what: str, text: str) -> str:
    before, now = (command(folder, f"{text} --workers 0") for folder in (earlier, HERE))
    return compared(what, before, now, "cpu_seconds")


def attacks(earlier: Path) -> Iterator[str]:
    for folder in (earlier, HERE):  # compiles the kernels
        command(folder, "attack adult -k 5 --seeds 1 --budget 3 --replays 0 --workers 0")
    for text in ("attack adult -k 5 --seeds 3", "attack bank -k 6 --seeds 3", "attack acs-income -k 5 --seeds 3"):
        yield _side_by_side(earlier, f"rfc {text}", text)


def audits(earlier: Path) -> Iterator[str]:
    for folder in (earlier, HERE):  # compiles the kernels
        command(folder, "audit demo --group sex -k 2 --workers 0")
    with tempfile.TemporaryDirectory() as temporary:
        small = Path(temporary, "people.csv")
        table(5_000).to_csv(small, index=False)
        yield _side_by_side(earlier, "rfc audit on 5,000 rows", f"audit {small} --group sex --drop segment -k 5")
    yield _side_by_side(earlier, "rfc audit on Adult", "audit adult -k 5")


def queries(earlier: Path) -> Iterator[str]:
    for data in ("digits", "mnist-usps", "office31", "yale"):
        before, now = (probe(folder, "query", data) for folder in (earlier, HERE))
        yield compared(f"a query of fair-kmeans on {data}", before, now)


def groups(earlier: Path) -> Iterator[str]:
    for clusterer, k in [("fair-kmeans", 50), ("kfc", 20), ("kfc", 50)]:
        before, now = (probe(folder, "many_groups", clusterer, k) for folder in (earlier, HERE))
        yield compared(f"{clusterer} with 20 groups and k = {k}", before, now)


def large(earlier: Path) -> Iterator[str]:
    for shape, deviation in {"separate": 1, "overlapping": 4}.items():
        now = {"units": math.nan, "gb": math.nan} | probe(HERE, "large", 10_000_000, deviation)
        figures = "{seconds:.1f} s, {units:.2f} units, {gb:.1f} GB".format_map(now)
        yield f"fair-kmeans on 10,000,000 rows in {shape} blobs: {figures}"


def workers(earlier: Path) -> Iterator[str]:
    """From runs that should never start Ray to one that should."""
    sweep = "attack digits --clusterer sfd,fsc,kfc --search racos --seeds"
    command(HERE, f"{sweep} 1 --budget 4 --workers 0")  # compiles the kernels
    for seeds in (1, 5, 20):
        alone, default = (command(HERE, f"{sweep} {seeds} {more}")["seconds"] for more in ("--workers 0", ""))
        yield f"{seeds} seed(s): {default:.1f} s with default workers, {alone:.1f} s with none"


PARTS: dict[str, Callable[[Path], Iterator[str]]] = {
    part.__name__: part for part in (attacks, audits, queries, groups, large, workers)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--commit", default=COMMIT, help="the one to compare with")
    args = parser.parse_args()
    with released(args.commit) as earlier:
        for part in args.parts:
            for line in PARTS[part](earlier):
                print(line, flush=True)


if __name__ == "__main__":
    main()
