"""rfc reconstruct"""

import math
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import rfc
from rfc.cli import options
from rfc.cli.data import Loader, with_data
from rfc.cli.options import option

if TYPE_CHECKING:
    from rfc.results import LeakageRun

_TARGETS = "exponentiated-gradient (the default), threshold-optimizer, correlation-remover"
_METRICS = "statistical-parity, predictive-equality, equal-opportunity, equalized-odds"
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
    "moved_majority": "on the moved rows: the majority guess",
    "moved_no_model": "  the adversary that never sees the model",
    "moved_best": "  the adversary that sees it",
}


@with_data
def reconstruct(
    load: Loader,
    target: Annotated[str | None, option("A,B", f"Fair classifiers to train: {_TARGETS}.")] = None,
    predictions: Annotated[
        str | None, option("COL", "Your model's predictions, or its scores with --threshold.")
    ] = None,
    threshold: Annotated[float | None, option("T", "Scores from here up are positive.")] = None,
    train: Annotated[str | None, option("COL", "Marks the rows that your model was trained on.")] = None,
    positive: Annotated[str | None, option("VALUE", "The favourable label. Default: 1, or the later one.")] = None,
    clusterer: Annotated[str | None, option("A,B", f"Clusterers to fit: {options.CLUSTERER_NAMES}.")] = None,
    clusters: Annotated[str | None, option("COL", "An existing clustering.")] = None,
    k: options.Clusters = None,
    param: options.Params = None,
    known: Annotated[float, option("F", "Share of the groups that a clustering's adversary knows.")] = 0.15,
    metric: Annotated[str, option("A,B", f"Any of {_METRICS}.")] = "statistical-parity",
    tolerance: Annotated[str, option("EPS,...", "How far a group's rate may be from the overall rate.")] = "0",
    adversary: Annotated[str, option("A,B", "a-prime sees the predictions, and a does not.")] = "a-prime",
    classifier: Annotated[str | None, option("MODULE:NAME", "The adversary's scikit-learn classifier.")] = None,
    seeds: options.Seeds = 5,
    workers: options.Workers = None,
    address: options.Address = None,
    out: options.Out = None,
) -> None:
    """Audit how much your fair model or clustering reveals about who is in which group."""
    from rfc.cli import display

    if (target, predictions, clusterer, clusters) == (None,) * 4:
        target = "exponentiated-gradient"
    data = load(predictions=predictions, train=train, clusters=clusters)
    with display.progress(data, "trials") as report:
        run = rfc.reconstruct(
            None if target is None else options.split(target), data.X, sensitive_features=data.groups, y=data.labels,
            predictions=data.predictions, threshold=threshold, train=data.train, positive=positive,
            clusterer=None if clusterer is None else options.make_models(options.split(clusterer), data, k, param),
            clusters=data.clusters, known=known, metric=options.split(metric),
            tolerance=options.numbers(tolerance, "--tolerance"), adversary=options.split(adversary),
            classifier=classifier, seeds=seeds, workers=workers, address=address, out=out, dataset=data,
            progress=report,
        )  # fmt: skip
    _show(run)
    display.finish(run, out)


def _show(run: "LeakageRun") -> None:
    from rfc.report import wording

    for setting in run.summary.to_dict("records"):
        if setting["seeds"]:
            _show_setting(setting, run.trials.known.max())
    print(wording.GAIN, flush=True)
    trials = run.trials
    for message in dict.fromkeys(message for messages in trials.warnings for message in messages):
        print(f"warning: {message}", file=sys.stderr)
    if (uncorrected := trials.correction_status.isin(["infeasible", "unknown"])).any():
        print(f"warning: {wording.UNCORRECTED.format(uncorrected.sum())}", file=sys.stderr)
    for trial in trials[trials.status == "failed"].itertuples():
        print(f"failed: {trial.target}, seed {trial.seed}: {trial.error}", file=sys.stderr)


def _show_setting(row: Mapping[str, Any], known: float) -> None:
    from rfc.cli.display import interval, print_table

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
    print(f"  Verdict: {row['verdict']}\n")
