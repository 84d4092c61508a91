"""Progress on standard error: a bar with the time left on a terminal, and a line for each stage in a log."""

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
SILENT_SECONDS = 600.0  # the longest that a log goes without a line


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class _Pace:
    """Since a part's first report, which leaves out the time to start and what was resumed."""

    def __init__(self) -> None:
        self._part: object = None
        self._since = self._done = 0.0

    def time_left(self, part: object, done: float, total: float) -> str:
        now = time.monotonic()
        if part != self._part or done < self._done:
            self._part, self._since, self._done = part, now, done
        seconds, gained = now - self._since, done - self._done
        if seconds < QUIET_SECONDS or gained <= 0 or done >= total:
            return ""
        return f"about {duration(seconds * (total - done) / gained)} left"


class _Bar:
    def __init__(self, console: Console) -> None:
        text = TextColumn("{task.description}", markup=False)
        self._bar = Progress(text, BarColumn(), TimeElapsedColumn(), TextColumn("{task.fields[left]}"), console=console)
        self._task = self._bar.add_task("", total=1, left="")

    def show(self, stage: str, text: str, share: float, left: str) -> None:
        self._bar.update(self._task, description=text, completed=min(share, 0.999), left=left)
        self._bar.start()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _Log:
    """A stage gets its line when it first ends, because only then is its total known."""

    def __init__(self) -> None:
        self._start = self._written = time.monotonic()
        self._stage = self._text = ""
        self._ended = {""}

    def show(self, stage: str, text: str, share: float, left: str) -> None:
        if stage != self._stage:
            self.close()
        self._stage, self._text = stage, text
        if left and time.monotonic() - self._written >= SILENT_SECONDS:
            self._write(f", {left}")

    def close(self) -> None:
        if self._stage not in self._ended:
            self._ended.add(self._stage)
            self._write("")

    def _write(self, ending: str) -> None:
        self._written = time.monotonic()
        print(f"{self._text} after {self._written - self._start:.0f} s{ending}", file=sys.stderr, flush=True)


def _meter() -> _Bar | _Log:
    console = Console(stderr=True)
    return _Bar(console) if console.is_terminal else _Log()


@contextmanager
def of_run(data: Dataset | str, unit: str = "queries") -> Iterator[Callable[[int, int], None]]:
    with of_stages(data) as report:
        yield partial(report, unit)


@contextmanager
def of_stages(data: Dataset | str) -> Iterator[Callable[[str, int, int], None]]:
    """The data's notice, or that text, comes with the first report, when the input has passed every check."""
    notices, meter, pace = [data], _meter(), _Pace()

    def report(stage: str, done: int, total: int) -> None:
        if notices:
            show_notice(notices.pop())
        left = pace.time_left((stage, total), done, total)  # a run in rounds adds to the total
        meter.show(stage, f"{stage} {done}/{total}", done / total, left)

    with closing(meter):
        yield report
    for notice in notices:  # there was no trial to run
        show_notice(notice)


@contextmanager
def of_fit() -> Iterator[None]:
    """Each stage of one long fit."""
    meter, pace, start = _meter(), _Pace(), time.monotonic()

    def report(stage: str, share: float) -> None:
        left = pace.time_left(stage, share, 1)
        if time.monotonic() - start >= QUIET_SECONDS:
            meter.show(stage, f"{stage}: {share:.0%}", share, left)

    with closing(meter), stages.listening(report):
        yield
