"""Progress and the time left, on standard error: a bar on a terminal, and a line for every tenth in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from rfc._util import stages
from rfc.cli.display import show_notice
from rfc.datasets import Dataset

QUIET_SECONDS = 3.0  # a fit that ends sooner shows nothing, and no estimate rests on less


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class _Meter:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self._console, self._tenth = Console(stderr=True), (object(), 0)
        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TextColumn("{task.fields[left]}")
        self._bar = Progress(*columns, console=self._console)
        self._task = self._bar.add_task("", total=1, left="")
        self._since: tuple[object, float, float] = (object(), 0, 0)  # the stage, and when its work stood where

    def time_left(self, stage: object, done: float, total: float) -> str:
        """At the pace since the stage's first report, which leaves out the time to start and what was resumed."""
        now = time.monotonic()
        if stage != self._since[0] or done < self._since[2]:
            self._since = stage, now, done
        seconds, gained = now - self._since[1], done - self._since[2]
        known = seconds >= QUIET_SECONDS and gained > 0 and done < total
        return f"about {duration(seconds * (total - done) / gained)} left" if known else ""

    def show(self, text: str, stage: object, share: float, left: str) -> None:
        if self._console.is_terminal:
            self._bar.update(self._task, description=text, completed=min(share, 0.999), left=left)
            self._bar.start()
        elif (stage, int(10 * share)) != self._tenth:
            self._tenth = stage, int(10 * share)
            line = f"{text} after {time.monotonic() - self.start:.0f} s"
            print(f"{line}, {left}" if left else line, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


@contextmanager
def of_run(data: Dataset | str, unit: str = "queries") -> Iterator[Callable[[int, int], None]]:
    with of_stages(data) as report:
        yield partial(report, unit)


@contextmanager
def of_stages(data: Dataset | str) -> Iterator[Callable[[str, int, int], None]]:
    """The data's notice, or that text, comes with the first report, when the input has passed every check."""
    notices = [data]

    def report(stage: str, done: int, total: int) -> None:
        if notices:
            show_notice(notices.pop())
        part = stage, total  # a search for a coalition adds to the total
        meter.show(f"{stage} {done}/{total}", part, done / total, meter.time_left(part, done, total))

    with closing(_Meter()) as meter:
        try:
            yield report
        except KeyboardInterrupt:
            print("\nStopped. If the run has a folder, the same command resumes it.", file=sys.stderr)
            raise
    for notice in notices:  # there was no trial to run
        show_notice(notice)


@contextmanager
def of_fit() -> Iterator[None]:
    """Each stage of one long fit."""

    def report(stage: str, share: float) -> None:
        left = meter.time_left(stage, share, 1)
        if time.monotonic() - meter.start >= QUIET_SECONDS:
            meter.show(f"{stage}: {share:.0%}", stage, share, left)

    with closing(_Meter()) as meter, stages.listening(report):
        yield
