"""The liars that an earlier commit needs."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.release import HERE, released


@contextmanager
def search_of(commit: str) -> Iterator[Callable[[str, float, int], int | None]]:
    """A function from a target's name, a floor and a seed to the count. The commit's `rfc` runs today's targets."""
    with released(commit) as source:
        shutil.copytree(HERE / "benchmarks" / "coalition", source / "benchmarks" / "coalition", dirs_exist_ok=True)
        command = [sys.executable, "-m", "benchmarks.coalition.targets"]
        with subprocess.Popen(command, cwd=source, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def liars(name: str, floor: float, seed: int) -> int | None:
                assert process.stdin
                assert process.stdout
                print(name, floor, seed, file=process.stdin, flush=True)
                return int(process.stdout.readline()) or None

            yield liars
