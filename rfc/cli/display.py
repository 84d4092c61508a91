"""What the commands print: results on standard output, progress and warnings on standard error."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rfc import metrics
from rfc.datasets import Dataset
from rfc.datasets.table import listing
from rfc.metrics.counts import entropy_caveats
from rfc.poisoning.objective import Objective
from rfc.results import Run
from rfc.results.summary import STAGES

_ALWAYS_SHOWN = ("balance", "entropy", "nmi", "acc", "occupied_clusters")


def show_notice(data: Dataset) -> None:
    print("\n  ".join(data.notice), file=sys.stderr, flush=True)


@contextmanager
def progress(data: Dataset) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line for every tenth in a log.

    The data's notice comes with the first report, when the input has passed every check.
    """
    console, start, last_tenth = Console(stderr=True), time.monotonic(), -1
    bar = Progress(TextColumn("queries"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console)

    def report(done: int, total: int) -> None:
        nonlocal last_tenth
        if not bar.tasks:
            show_notice(data)
            bar.add_task("")
        if console.is_terminal:
            bar.update(bar.task_ids[0], completed=done, total=total)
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
    shown = dict.fromkeys([*Objective.parse(setting["objective"]).metrics, *_ALWAYS_SHOWN])
    rows = [
        [
            metric,
            *(_spread(setting[f"{metric}_{stage}"], setting[f"{metric}_{stage}_sd"]) for stage in stages),
        ]
        for metric in shown
        if not math.isnan(setting[f"{metric}_clean"])
    ]
    if rows:
        _print_table([["", *stages], *rows])
    print()


def show_clustering(data: Dataset, labels: Any, with_features: bool) -> None:
    """Every score, and the cell that sets the balance."""
    scores = metrics.score(labels, sensitive_features=data.groups, X=data.X if with_features else None, y=data.labels)
    names, sizes = np.unique(data.groups, return_counts=True)
    entropies = zip(names.tolist(), scores.pop("group_entropy"), strict=True)
    scores |= {f"group_entropy of {listing([group])}": value for group, value in entropies}
    _print_table([[name, _number(value)] for name, value in scores.items()])
    cell = "cluster {cluster!r} for group {group!r}: {count:,} of its {cluster_size:,} rows ({share:.1%})"
    worst = metrics.worst_cell(labels, sensitive_features=data.groups)
    print(f"\nThe worst is {cell.format_map(worst)}, against {worst['overall_share']:.1%} of all rows.", flush=True)
    for caveat in entropy_caveats(sizes):
        print(f"warning: {caveat}", file=sys.stderr)


def _number(value: Any) -> str:
    return str(value) if isinstance(value, int) else "-" if math.isnan(value) else f"{value:.3f}"


def _spread(mean: float, deviation: float) -> str:
    return _number(mean) + ("" if math.isnan(deviation) else f" +/- {deviation:.3f}")


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, whatever the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
