"""The tables of the reconstruction attack, ours beside Ferry et al.'s."""

from collections.abc import Iterator, Sequence

import pandas as pd
from scipy.stats import binomtest

from reproduction import cells, published
from reproduction.evidence import Source, pick
from rfc.judging.intervals import Estimate
from rfc.judging.verdicts import Verdict, among_many

_GUESSES = ("baseline_accuracy", "corrected_accuracy", "estimated_accuracy")
_NEAR = 0.01  # accuracies this close agree
_CONTROL = ["Without the model", "Best attack's gain over that", "In balanced accuracy", "Verdict"]


def post_processing(source: Source) -> str:
    rows = []
    for ours in settings(source):
        theirs = pick(published.ferry(), dataset=ours.dataset, target=ours.target, metric=ours.metric).iloc[0]
        detected = f"{theirs.detection_rate:.0%} / {ours.detection_rate:.0%}"
        compared = [_figures(each, _GUESSES) for each in (theirs, ours)]
        rows.append([cells.data_name(ours.dataset), ours.metric, ours.seeds, *compared, detected, *_control(ours)])
    return cells.table(["Data", "Metric", "Seeds", "Ferry", "Ours", "Metric detected: Ferry / ours", *_CONTROL], rows)


def pre_processing(source: Source) -> str:
    """The estimated constraint does not depend on the trial's metric, so one metric stands for all."""
    rows = []
    for ours in settings(source):
        if ours.metric == "predictive-equality":
            theirs = pick(published.ferry(), dataset=ours.dataset, target=ours.target).iloc[0]
            shown = [
                *(_figures(each, ["target_train_accuracy", "target_test_accuracy"]) for each in (theirs, ours)),
                *(_figures(each, ["baseline_accuracy", "estimated_accuracy"]) for each in (theirs, ours)),
            ]
            rows.append([cells.data_name(ours.dataset), ours.seeds, *shown, *_control(ours)])
    header = ["Data", "Seeds", "Ferry's model: train / test", "Our model", "Ferry", "Ours", *_CONTROL]
    return cells.table(header, rows)


def in_processing(source: Source) -> str:
    rows = [
        [
            cells.data_name(ours.dataset),
            ours.metric,
            f"{ours.tolerance:g}",
            f"`{ours.adversary}`",
            ours.seeds,
            _figures(ours, _GUESSES),
            _interval(ours, "correction_gain"),
            *_control(ours),
        ]
        for ours in settings(source)
    ]
    header = ["Data", "Metric", "Tolerance", "Adversary", "Seeds", "Ours", "Gain from correction", *_CONTROL]
    return cells.table(header, rows)


def beside_the_control(sources: Sequence[Source]) -> str:
    """Whether the attacks beat the best adversary that never sees the model."""
    summary = pd.concat([source.run.summary.query("seeds > 0") for source in sources], ignore_index=True)
    leaks = among_many(summary, len(summary)).verdict == Verdict.LEAKS
    return (
        f"Ferry's corrected guess is less accurate than the best guess without the model in "
        f"{(summary.corrected_accuracy < summary.no_model_accuracy).sum()} of {len(summary)} settings. Our best attack "
        f"shows a leak in {leaks.sum()} of the {len(summary)}. Its largest gain is "
        f"{cells.number(summary.gain.max(), '+')} in accuracy, and {cells.number(summary.balanced_gain.max(), '+')} in "
        "balanced accuracy."
    )


def settings(source: Source) -> Iterator[pd.Series]:
    """The summary's rows that have a result, in the slides' order."""
    order = {name: place for place, name in enumerate([*cells.DATASETS, *published.ferry().metric.dropna().unique()])}
    rows = (row for _, row in source.run.summary.iterrows() if row.seeds)
    yield from sorted(
        rows, key=lambda row: (order[row.dataset], order[row.metric], row.adversary == "a", row.tolerance)
    )


def _figures(row: pd.Series, names: Sequence[str]) -> str:
    return " / ".join(cells.number(row[name]) for name in names)


def _interval(row: pd.Series, name: str) -> str:
    return cells.interval(Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"]))


def _control(ours: pd.Series) -> list[str]:
    return [
        cells.number(ours.no_model_accuracy),
        _interval(ours, "gain"),
        _interval(ours, "balanced_gain"),
        ours.verdict,
    ]


def disagreements(sources: Sequence[Source]) -> list[str]:
    """About the settings on comparable data for which the slides print figures."""
    ours = [row for source in sources for row in settings(source) if row.dataset not in cells.NOT_COMPARABLE]
    if not ours:
        return []
    theirs = published.ferry().dropna(subset="metric")
    both = pd.DataFrame(ours).merge(theirs, on=["dataset", "target", "metric"], suffixes=("", "_ferry"))
    return [*_accuracy_gaps(both), *_detection_gaps(both)] if len(both) else []


def _accuracy_gaps(both: pd.DataFrame) -> Iterator[str]:
    gaps = {name: both[name] - both[f"{name}_ferry"] for name in _GUESSES}
    start, known, estimated = (cells.span(gap, "+") for gap in gaps.values())
    yield (
        f"For post-processing on Adult, our accuracy differs from theirs by {start} for the adversary's own guess. "
        f"After correction it differs by {known} with the known constraint, and by {estimated} with an estimated one."
    )
    if gaps["baseline_accuracy"].max() < -_NEAR:
        yield (
            "**Our adversary starts lower.** It reads each category as one column of codes. The slides do not state "
            "their encoding, which may be the cause."
        )


def _detection_gaps(both: pd.DataFrame) -> Iterator[str]:
    unlikely = [
        f"`{row.metric}`"
        for row in both.itertuples()
        if binomtest(round(row.detection_rate * row.seeds), int(row.seeds), row.detection_rate_ferry).pvalue < 0.05
    ]
    if unlikely:
        yield f"**No cause was found** for our different rate of detecting {cells.listing(unlikely)}."
    else:
        yield "Our adversary detects the metric about as often as theirs does (exact binomial tests at 5%)."
