"""What the commands print: results on standard output, progress and warnings on standard error."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rfc.poisoning.objective import Objective
from rfc.results import Run
from rfc.results.summary import STAGES

_ALWAYS_SHOWN = ("balance", "entropy", "nmi", "acc", "occupied_clusters")


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line for every tenth in a log. Nothing shows until the first report."""
    console, start, last_tenth = Console(stderr=True), time.monotonic(), -1
    bar = Progress(TextColumn("queries"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console)
    task = bar.add_task("")

    def report(done: int, total: int) -> None:
        nonlocal last_tenth
        if console.is_terminal:
            bar.update(task, completed=done, total=total)
            bar.start()
        elif 10 * done // total > last_tenth:
            last_tenth = 10 * done // total
            print(f"queries {done}/{total} after {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def show_run(run: Run) -> None:
    for setting in run.summary.to_dict("records"):
        _show_setting(setting)
    print("Mean +/- standard deviation over seeds, on the rows that are not the attackers', with their true groups.")
    if run.trials.replays.max():
        print("Clean, random and attacked are replays on fresh victim seeds; queried is the attack on the seed it saw.")
    else:
        print("With no replays, attacked includes the luck of the one victim seed that the search saw.")
    sys.stdout.flush()
    trials = run.trials
    per_clusterer = Counter(trials.clusterer)
    warned = Counter((trial.clusterer, message) for trial in trials.itertuples() for message in trial.warnings)
    for (clusterer, message), count in warned.items():
        print(f"warning: {clusterer}, {count} of {per_clusterer[clusterer]} trials: {message}", file=sys.stderr)
    for trial in trials[trials.status == "failed"].itertuples():
        print(f"failed: {trial.clusterer}, {trial.search}, seed {trial.seed}: {trial.error}", file=sys.stderr)


def _show_setting(setting: Mapping[str, Any]) -> None:
    print(
        "{clusterer} on {dataset}: {search} against {objective}, {attackers:,} attackers (fraction {fraction:g}), "
        "{budget} queries, {seeds} seed(s)".format_map(setting)
    )
    if setting["refused_queries"] or setting["failed_trials"]:
        print("{refused_queries} queries refused, {failed_trials} trial(s) failed".format_map(setting))
    stages = STAGES if setting["replays"] else STAGES[:-1]
    metrics = dict.fromkeys([*Objective.parse(setting["objective"]).metrics, *_ALWAYS_SHOWN])
    rows = [
        [
            metric,
            *(_spread(setting[f"{metric}_{stage}"], setting[f"{metric}_{stage}_sd"]) for stage in stages),
        ]
        for metric in metrics
        if not math.isnan(setting[f"{metric}_clean"])
    ]
    if rows:
        _print_table([["", *stages], *rows])
    print()


def show_scores(scores: Mapping[str, Any]) -> None:
    _print_table([[name, _number(value)] for name, value in scores.items()])


def _number(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_number, value))
    return str(value) if isinstance(value, int) else "-" if math.isnan(value) else f"{value:.3f}"


def _spread(mean: float, deviation: float) -> str:
    return _number(mean) + ("" if math.isnan(deviation) else f" +/- {deviation:.3f}")


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, whatever the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
