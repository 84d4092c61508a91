"""How a leakage audit is printed."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from rfc.cli.display import print_table, show_tally
from rfc.judging.runs import JudgedRun, LeakageRun
from rfc.reconstruction.outcomes import FAVOURABLE
from rfc.report import wording
from rfc.report.wording import interval
from rfc.results.states import CorrectionStatus, TrialStatus

_CLASSIFIER = """{target} on {dataset}: {metric}, tolerance {tolerance:g}, {seeds} seed(s)
  The tolerance bounds how far each group's rate is from the overall rate. That distance is {unfairness:.4f}, so the
  correction used {effective_tolerance:.4f}. The gap between groups is {group_gap:.4f}.
  Were the constraint hidden, its metric would be detected in {detection_rate:.0%} of the trials.
"""
_ACCURACY = "  The model's accuracy is {target_train_accuracy:.3f} in training, {target_test_accuracy:.3f} in test.\n"
_CLUSTERING = """{target} on {dataset}: {seeds} seed(s)
  The adversary knows {known:.0%} of the groups. {moved_share:.1%} of the rows are not in their nearest cluster.
"""
_GUESSERS = {
    "majority": "the majority guess",
    "no_model": "best adversary that never sees the model",
    "baseline": "adversary {adversary}",
    "corrected": "  corrected",
    "estimated": "  corrected with an estimated constraint",
    "unseen_baseline": "  on rows the model never trained on",
    "unseen_corrected": "  corrected on those rows",
    "strong": "strong adversary that sees the model",
    "strong_corrected": "  corrected",
    "no_model_weighted": "counting every group alike: without the model",
    "best_weighted": "  with it",
    "moved_majority": "on the moved rows: the majority guess",
    "moved_no_model": "  the adversary that never sees the model",
    "moved_best": "  the adversary that sees it",
}


def show_audits(run: LeakageRun) -> None:
    for setting in run.summary.to_dict("records"):
        if setting["seeds"]:
            _show_setting(setting, run.trials.known.max())
    show_favourable(run)
    show_tally(run.summary)
    print(wording.GAIN, flush=True)
    trials = run.trials
    for message in dict.fromkeys(message for messages in trials.warnings for message in messages):
        print(f"warning: {message}", file=sys.stderr)
    if (uncorrected := trials.correction_status.isin([CorrectionStatus.INFEASIBLE, CorrectionStatus.UNKNOWN])).any():
        print(f"warning: {wording.UNCORRECTED.format(uncorrected.sum())}", file=sys.stderr)
    for trial in trials[trials.status == TrialStatus.FAILED].itertuples():
        print(f"failed: {trial.target}, seed {trial.seed}: {trial.error}", file=sys.stderr)


def show_favourable(run: JudgedRun) -> None:
    for data in run.metadata["datasets"]:
        for line in (line for line in data["notice"] if line.startswith(FAVOURABLE)):
            print(f"In {data['name']}, {line}. --positive changes that.")


def _show_setting(row: Mapping[str, Any], known: float) -> None:
    about = _CLASSIFIER if isinstance(row["metric"], str) else _CLUSTERING
    about += _ACCURACY * (not math.isnan(row["target_train_accuracy"]))
    print(about.format_map({**row, "known": known}), end="")
    lines = [
        [text.format_map(row), interval(row, f"{name}_accuracy", ""), interval(row, f"{name}_balanced_accuracy", "")]
        for name, text in _GUESSERS.items()
        if not math.isnan(row[f"{name}_accuracy"])
    ]
    gains = [
        [text, interval(row, f"{prefix}gain"), interval(row, f"{prefix}balanced_gain")]
        for prefix, text in [("", "GAIN over the model-free adversary"), ("moved_", "  on the moved rows")]
        if not math.isnan(row[f"{prefix}gain"])
    ]
    print_table([["", "accuracy", "balanced accuracy"], *lines, *gains])
    print(
        *filter(None, [f"  Verdict: {row['verdict']}: {row['reason']}.", wording.exposed(row)]), sep="\n  ", end="\n\n"
    )
