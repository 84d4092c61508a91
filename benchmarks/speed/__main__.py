"""Whole commands and fits, each beside the release in one run. Exits 1 if a target is missed."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.audit import table
from benchmarks.release import COMMIT, HERE, released

Line = tuple[str, bool]  # what was measured, and whether it meets its target
_COST = 1.005  # of the release's, at most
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


def command(folder: Path, text: str) -> float:
    """Seconds from start to finish, with a run folder and its report."""
    with tempfile.TemporaryDirectory() as out:
        start, arguments = time.perf_counter(), [sys.executable, "-m", "rfc", *text.split(), "--out", out]
        subprocess.run(arguments, cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - start


def compared(what: str, before: dict[str, float], now: dict[str, float], target: float) -> Line:
    gain, cost = before["seconds"] / now["seconds"], now.get("cost", 1) / before.get("cost", 1)
    text = f"{what}: {before['seconds']:.3g} s at {COMMIT}, {now['seconds']:.3g} s now, {gain:.1f} times ({target})"
    text += f", {before['units']:.3f} to {now['units']:.3f} units" if "units" in before else ""
    return text + f", cost {cost - 1:+.3%}" * ("cost" in now), gain >= target and not cost > _COST


def attacks(release: Path) -> Iterator[Line]:
    for folder in (release, HERE):  # compiles the kernels
        command(folder, "attack adult -k 5 --seeds 1 --budget 3 --replays 0 --workers 0")
    for data in ("adult", "bank", "acs-income"):
        text = f"attack {data} -k 5 --seeds 3 --workers 0"
        before, now = ({"seconds": command(folder, text)} for folder in (release, HERE))
        yield compared(f"rfc {text}", before, now, 4)


def audits(release: Path) -> Iterator[Line]:
    """The release has no such command. Each table is audited as it comes, with the default workers."""
    with tempfile.TemporaryDirectory() as folder:
        table(5_000).to_csv(small := Path(folder, "people.csv"), index=False)
        command(HERE, "audit demo --group sex -k 2")  # compiles the kernels
        for what, data, most in [("5,000 rows", f"{small} --group sex --drop segment", 60), ("Adult", "adult", 300)]:
            seconds = command(HERE, f"audit {data} -k 5")
            yield f"rfc audit on {what}: {seconds:.0f} s ({most})", seconds < most


def queries(release: Path) -> Iterator[Line]:
    for data in ("digits", "mnist-usps", "office31", "yale"):
        yield compared(
            f"a query of fair-kmeans on {data}", probe(release, "query", data), probe(HERE, "query", data), 3
        )


def groups(release: Path) -> Iterator[Line]:
    for case in [("fair-kmeans", 50), ("kfc", 20), ("kfc", 50)]:
        before, now = (probe(folder, "many_groups", *case) for folder in (release, HERE))
        yield compared("{} with 20 groups and k = {}".format(*case), before, now, 10)


def large(release: Path) -> Iterator[Line]:
    for shape, deviation in {"separate": 1, "overlapping": 4}.items():
        now = probe(HERE, "large", 10_000_000, deviation)
        text = "{seconds:.1f} s, {units:.2f} units (1), {gb:.1f} GB (8)".format_map(now)
        yield f"fair-kmeans on 10,000,000 rows in {shape} blobs: {text}", now["units"] < 1 and now["gb"] < 8


def workers(release: Path) -> Iterator[Line]:
    """From runs that should never start Ray to one that should."""
    sweep = "attack digits --clusterer sfd,fsc,kfc --search racos --seeds"
    for folder in (release, HERE):  # compiles the kernels
        command(folder, f"{sweep} 1 --budget 4 --workers 0")
    for folder, seeds in [(release, 1), (HERE, 1), (HERE, 5), (HERE, 20)]:
        alone, default = (command(folder, f"{sweep} {seeds} {more}") for more in ("--workers 0", ""))
        text = f"{default:.1f} s with default workers, {alone:.1f} s with none, {default / alone:.2f} times (1.1)"
        when = "now" if folder is HERE else f"at {COMMIT}"
        yield f"{seeds} seed(s) {when}: {text}", folder is release or default <= 1.1 * alone


PARTS: dict[str, Callable[[Path], Iterator[Line]]] = {
    part.__name__: part for part in (attacks, audits, queries, groups, large, workers)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parts, missed = parser.parse_args().parts, False
    with released() as release:
        for text, met in (line for part in parts for line in PARTS[part](release)):
            print(text, *["MISSED"] * (not met), flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
