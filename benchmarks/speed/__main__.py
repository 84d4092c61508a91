"""Whole commands and fits, each beside the release or a peer in one run. It writes its tables into the README."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks import pages
from benchmarks.release import COMMIT, HERE, released
from benchmarks.speed import peers

_DEMO = "audit demo --group sex --id customer -k 5"
_ADULT = "audit adult -k 5"
_COMPILING = "attack demo --group sex -k 5 --clusterer fair-kmeans --budget 1 --seeds 1 --replays 0 --workers 0"


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the command's own process
    finding: str  # of an audit


def command(folder: Path, text: str, variables: Mapping[str, str] = {}) -> Timed:
    """From start to finish, with a folder and its report. It runs whichever `rfc` is in that folder."""
    with tempfile.TemporaryDirectory() as out:
        start, cpu = time.perf_counter(), _childrens_cpu()
        arguments = [sys.executable, "-m", "rfc", *text.split(), "--out", out]
        subprocess.run(arguments, cwd=folder, env={**os.environ, **variables}, capture_output=True, check=True)
        return Timed(time.perf_counter() - start, _childrens_cpu() - cpu, _finding(Path(out, "audit.json")))


def _childrens_cpu() -> float:
    return os.times().children_user + os.times().children_system


def _finding(file: Path) -> str:
    if not file.exists():
        return ""
    answer = json.loads(file.read_text(encoding="utf-8"))
    return f" ({answer['liars']['count']} liars, {answer['leakage']['verdict']})"


def _compared(what: str, before: Timed, now: Timed) -> list[str]:
    sides = [f"{each.cpu_seconds:.0f} s{each.finding}" for each in (before, now)]
    return [what, *sides, f"{before.cpu_seconds / now.cpu_seconds:.1f}"]


def _commands(earlier: Path) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as empty:
        fresh = {"NUMBA_CACHE_DIR": f"{empty}/installed"}
        before = command(earlier, _DEMO)
        yield _compared(
            "the README's audit, first after `pip install`", before, command(HERE, _DEMO, {"NUMBA_CACHE_DIR": empty})
        )
        command(HERE, _COMPILING, fresh)  # as `make install` does
        yield _compared("the same, first after `make install`", before, command(HERE, _DEMO, fresh))
    for folder in (earlier, HERE):  # compiles the kernels for large tables
        command(folder, "attack adult -k 5 --seeds 1 --budget 3 --replays 0 --workers 0")
    for text in (f"{_ADULT} --workers 0", "attack bank -k 6 --seeds 3 --workers 0"):
        yield _compared(f"`rfc {text}`", command(earlier, text), command(HERE, text))


def commands(commit: str) -> str:
    with released(commit) as earlier:
        return pages.table(["Command", f"CPU time of {commit}", "Now", "Times as fast"], _commands(earlier))


def cores(commit: str) -> str:
    """This one needs an idle machine."""
    seconds = [f"{command(HERE, f'{_ADULT} {more}').seconds:.0f} s" for more in ("--workers 0", "", "--workers 2")]
    return pages.table(["Command", "`--workers 0`", "By default", "`--workers 2`"], [[f"`rfc {_ADULT}`", *seconds]])


def fits(commit: str) -> str:
    return pages.table(["Fit", "CPU time", "Peer", "Its CPU time", "Ratio"], peers.rows())


PARTS = {part.__name__: part for part in (commands, cores, fits)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--commit", default=COMMIT, help="the one to compare with")
    args = parser.parse_args()
    for part in args.parts:
        pages.put_measured(pages.SPEEDS, part, PARTS[part](args.commit))


if __name__ == "__main__":
    main()
