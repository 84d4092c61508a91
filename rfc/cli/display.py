"""What the commands print: results on standard output, progress and warnings on standard error."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rfc import metrics
from rfc.datasets import Dataset
from rfc.datasets.table import listing
from rfc.files import without_secrets
from rfc.judging.runs import JudgedRun
from rfc.judging.verdicts import among_many
from rfc.metrics.counts import entropy_caveats, ratio_direction
from rfc.report import build
from rfc.report.wording import number
from rfc.results.states import TrialStatus


def show_notice(data: Dataset | str) -> None:
    print(data if isinstance(data, str) else "\n  ".join(data.notice), file=sys.stderr, flush=True)


@contextmanager
def progress(data: Dataset | str, unit: str = "queries") -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line for every tenth in a log.

    The data's notice, or that text, comes with the first report, when the input has passed every check.
    """
    console, start, last_tenth = Console(stderr=True), time.monotonic(), (0, 0)
    bar = Progress(TextColumn(unit), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console)

    def report(done: int, total: int) -> None:
        nonlocal last_tenth
        if not bar.tasks:
            show_notice(data)
            bar.add_task("")
        if console.is_terminal:
            bar.update(bar.task_ids[0], completed=done, total=total)
            bar.start()
        elif (total, 10 * done // total) != last_tenth:  # a search for a coalition adds to the total
            last_tenth = total, 10 * done // total
            print(f"{unit} {done}/{total} after {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)

    try:
        yield report
    except KeyboardInterrupt:
        print("\nStopped. If the run has a folder, the same command resumes it.", file=sys.stderr)
        raise
    finally:
        if bar.live.is_started:
            bar.stop()


def show_clustering(data: Dataset, labels: np.ndarray, with_features: bool) -> None:
    """Every score, and the cell that sets the balance."""
    scores = metrics.score(labels, sensitive_features=data.groups, X=data.X if with_features else None, y=data.labels)
    names, sizes = np.unique(data.groups, return_counts=True)
    entropies = zip(names.tolist(), scores.pop("group_entropy"), strict=True)
    scores |= {f"group_entropy of {listing([group])}": value for group, value in entropies}
    print_table([[name, number(value)] for name, value in scores.items()])
    print(f"min_cluster_ratio is that of {ratio_direction(names.tolist())}. Higher need not be fairer.")
    cell = "cluster {cluster!r} for group {group!r}: {count:,} of its {cluster_size:,} rows ({share:.1%})"
    worst = metrics.worst_cell(labels, sensitive_features=data.groups)
    print(f"\nThe worst is {cell.format_map(worst)}, against {worst['overall_share']:.1%} of all rows.", flush=True)
    for caveat in entropy_caveats(sizes):
        print(f"warning: {caveat}", file=sys.stderr)


def show_certificate(data: Dataset, labels: np.ndarray, liars: int | None, floor: float) -> None:
    liars = math.ceil(len(labels) / 100) if liars is None else liars
    given: dict[str, Any] = {"labels": labels, "sensitive_features": data.groups}
    rows = [["", f"least balance if {liars:,} are wrong", f"most that may be wrong for {floor:g}"]]
    for scored, who in [("everyone", "among everyone"), ("others", "among those recorded rightly")]:
        most = metrics.certified_liars(**given, floor=floor, scored=scored)
        least = metrics.certified_balance(**given, liars=liars, scored=scored)
        rows.append([who, f"{least:.3f}", "below it already" if most is None else f"{most:,}"])
    print("\nCertificate for these fixed clusters, if some recorded groups are wrong and nobody is moved:")
    print_table(rows)
    print("This does not cover a refit: fewer people may break the floor by lying before the clusters are made.")
    print("rfc coalition finds how few.")


def show_tally(settings: pd.DataFrame) -> None:
    """Of several verdicts, some may show harm by chance."""
    if doubted := int(among_many(settings, len(settings)).by_chance.sum()):
        print(
            f"{doubted} of these harms could be chance: they do not survive allowing for all {len(settings)} settings."
        )


def finish(run: JudgedRun, out: Path | str | None) -> None:
    print(f"\nThe run is in {without_secrets(str(out))}" if out else "\nThe run was not kept; --out DIR keeps it.")
    if out:
        try:
            print(f"The report is in {build(run).save()}")
        except Exception as error:  # the results are saved, and matter more
            print(f"warning: the report was not written, and rfc report tries again: {error!r}", file=sys.stderr)
    if any((part.trials.status == TrialStatus.FAILED).any() for part in (run.attacks, run.leakage) if part):
        raise typer.Exit(1)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, whatever the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
