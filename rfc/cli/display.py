"""What the commands print: results on standard output, progress and warnings on standard error."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rfc._util.files import without_secrets
from rfc.cli.answering import Reply, Status
from rfc.datasets import Dataset
from rfc.judging.runs import JudgedRun
from rfc.judging.verdicts import among_many
from rfc.report import build
from rfc.results.states import TrialStatus


def show_notice(data: Dataset | str) -> None:
    print(data if isinstance(data, str) else "\n  ".join(data.notice), file=sys.stderr, flush=True)


def show_tally(settings: pd.DataFrame) -> None:
    """Of several verdicts, some may show harm by chance."""
    if doubted := int(among_many(settings, len(settings)).by_chance.sum()):
        print(
            f"{doubted} of these harms could be chance: they do not survive allowing for all {len(settings)} settings."
        )


def finish(
    run: JudgedRun, out: Path | str | None, more: Callable[[], Mapping[str, Any]] = dict, show_people: bool = False
) -> Reply:
    """Write its report. `more` gives further fields for --json."""
    print(f"\nThe run is in {without_secrets(str(out))}" if out else "\nThe run was not kept; --out DIR keeps it.")
    report, attacks, audits = None, run.attacks, run.leakage
    if out:
        try:
            print(f"The report is in {(report := build(run, show_people=show_people).save())}")
        except Exception as error:  # the results are saved, and matter more
            print(f"warning: the report was not written, and rfc report tries again: {error!r}", file=sys.stderr)
    failed = sum(int((part.trials.status == TrialStatus.FAILED).sum()) for part in (attacks, audits) if part)
    return Reply(
        lambda: {
            **more(), "folder": run.path, "report": report, "failed_trials": failed,
            "verdicts": attacks.verdicts if attacks else [], "attacks": attacks.summary if attacks else [],
            "leakage": audits.summary if audits else [],
        },
        Status.TRIALS_FAILED if failed else Status.DONE,
    )  # fmt: skip


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, whatever the terminal's width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
