"""What a report says about leakage audits."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from rfc.judging import leakage
from rfc.judging.intervals import with_ends
from rfc.judging.verdicts import Verdict, among_many, gravity
from rfc.report import wording
from rfc.report.blocks import BLACK, GREY, Chart, Column, Facts, Note, Notes, Panel, Row, Style, Table, styles
from rfc.report.evidence.trials import Evidence, estimate_column, key_column, left_out, split
from rfc.report.figures import plots
from rfc.report.narrator import cautions
from rfc.report.narrator.findings import FOR_ANALYSTS, counted, values
from rfc.results.states import CorrectionStatus

SETTING = ["run", *leakage.SETTING]
_MODEL = [key for key in SETTING if key != "tolerance"]
_GUESSERS = {
    "majority": "the majority guess",
    "no_model": "best adversary without the model",
    "baseline": "adversary before correction",
    "corrected": "corrected",
    "estimated": "corrected, estimated constraint",
    "unseen_baseline": "unseen rows, before correction",
    "unseen_corrected": "unseen rows, corrected",
    "strong": "strong adversary with the model",
    "strong_corrected": "strong adversary, corrected",
    "best": "best attack with the model",
    "no_model_weighted": "groups counted alike: without the model",
    "best_weighted": "groups counted alike: with the model",
    "moved_majority": "moved rows: the majority guess",
    "moved_no_model": "moved rows: without the model",
    "moved_best": "moved rows: with the model",
}
_CONTROLS = {"majority": Style(GREY, "", ":"), "no_model": Style(BLACK, "", "--")}
_LOOKS = _CONTROLS | styles(["baseline", "corrected", "estimated", "unseen_corrected", "strong"])
_MOST_PANELS = 24


def _ranked(audits: Evidence) -> pd.DataFrame:
    """The page draws on all the settings, so their verdicts allow for their number."""
    summary = among_many(audits.summary, len(audits.summary))
    loss = -summary[["gain", "balanced_gain"]].max(axis=1)
    return summary.assign(gravity=gravity(summary.verdict), loss=loss).sort_values(["gravity", "loss"])


def models(audits: Evidence) -> list[pd.DataFrame]:
    """Each model's settings. The gravest model comes first, and so does its gravest setting."""
    return [rows for _, rows in split(_ranked(audits), SETTING[:3])]


def shown_setting(settings: pd.DataFrame) -> pd.Series:
    """The gravest that has a result."""
    return settings.iloc[(settings.seeds > 0).argmax()]


def details(audits: Evidence) -> list[Notes]:
    if not len(audits.trials):
        return []
    notes = [_finding(audits, rows) for rows in models(audits)]
    caption = "A gain is a lower bound on leakage: a stronger adversary may exist."
    return [Notes(notes, caption=caption, rest="the table of gains", title=f"{FOR_ANALYSTS}: leakage")]


def _used(audits: Evidence, row: Row | None = None) -> str:
    """The range of the tolerances that the corrections really used, in one setting or in all. Empty if none did."""
    trials = audits.trials
    if row is not None:
        trials = trials[(trials[SETTING] == [row[key] for key in SETTING]).all(axis=1)]
    used = trials.effective_tolerance.dropna()
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (used.min(), used.max()))) if len(used) else ""


def _label(audits: Evidence, row: Row, keys: list[str], always: Sequence[str] = ()) -> str:
    """It gives the tolerance that was used, and where that differs the one that was asked for too."""
    parts = [audits.label(row, [key for key in keys if key != "tolerance"], always)]
    if "tolerance" in keys and (used := _used(audits, row)):
        asked = f"{row['tolerance']:.3g}"
        parts.append(f"tolerance {used}" + f" (raised from {asked})" * (used != asked))
    return ", ".join(filter(None, parts))


def _finding(audits: Evidence, settings: pd.DataFrame) -> Note:
    worst, verdict = shown_setting(settings), settings.verdict.iloc[0]
    title = ", ".join(filter(None, ["{target} on {dataset}".format_map(worst), audits.label(worst, ["run"])]))
    if not worst.seeds:
        return Note("No trial has a result.", title, verdict)
    gain = f"{100 * worst.gain:+z.1f} points"
    if worst.seeds > 1:
        gain += f" (95% interval {100 * worst.gain_low:+z.1f} to {100 * worst.gain_high:+z.1f})"
    text = (
        f"With the model's output, an adversary guesses {worst.best_accuracy:.1%} of the groups, and without it "
        f"{worst.no_model_accuracy:.1%}. The gain is {gain}."
    )
    if not math.isnan(worst.best_weighted_balanced_accuracy):
        text += (
            f" Counting every group alike, it guesses {worst.best_weighted_balanced_accuracy:.1%} against "
            f"{worst.no_model_weighted_balanced_accuracy:.1%}. {wording.exposed(worst)}"
        ).rstrip()
    if not math.isnan(worst.moved_gain):
        text += (
            f" On the {worst.moved_share:.1%} of the rows that fairness moved, it guesses "
            f"{worst.moved_best_accuracy:.1%} against {worst.moved_no_model_accuracy:.1%}."
        )
    detail = [wording.sentence(settings.reason.iloc[0])]
    if len(settings) > 1:
        leaking = (settings.verdict == Verdict.LEAKS).sum()
        which = _label(audits, worst, SETTING[3:])
        detail += [f"It leaks in {leaking} of {len(settings)} settings; these figures are for {which}."]
    if not math.isnan(worst.corrected_accuracy):
        detail += [
            f"The published correction, with {_label(audits, worst, ['tolerance'])}, takes its own adversary from "
            f"{worst.baseline_accuracy:.1%} to {worst.corrected_accuracy:.1%}."
        ]
    return Note(text, title, verdict, " ".join(detail))


def threat_model(audits: Evidence) -> Facts:
    planned = audits.planned
    classifiers, clusterings = planned[planned.metric.notna()], planned[planned.metric.isna()]
    facts = {"Who attacks": "Someone who wants each person's group, and knows their features."}
    if len(classifiers):
        facts["Against a classifier"] = (
            "They see the true labels and the predictions, know the groups of other rows, and know or estimate the "
            f"constraint: {values('metric', classifiers.metric)}. They correct their guesses until the model is fair "
            "on them."
        )
        if used := _used(audits):
            asked = values("tolerance", classifiers.tolerance)
            why = f" The request was {asked}, which is raised until it covers the model's real unfairness."
            facts["Tolerance used"] = f"{used}." + why * (used != asked)
    if len(clusterings):
        facts["Against a clustering"] = (
            f"They see the clusters and {values('fraction', clusterings.known)} of the groups, and learn from the rows "
            "that are not in their nearest cluster."
        )
    facts["What is scored"] = "The gains in accuracy and in balanced accuracy over adversaries without the model."
    facts["Repeats"] = f"{counted(planned.groupby('run').seed.nunique(), 'seed')}, each splitting the rows anew."
    return Facts(facts, "Guessing people's groups")


def warnings(audits: Evidence) -> Iterator[Note]:
    yield from cautions.of_trials(audits, SETTING, "leakage")
    yield from cautions.of_few_splits(audits)
    if uncorrected := audits.trials.correction_status.isin(
        [CorrectionStatus.INFEASIBLE, CorrectionStatus.UNKNOWN]
    ).sum():
        yield Note(wording.sentence(wording.UNCORRECTED.format(uncorrected)))


def _keys(audits: Evidence) -> list[Column]:
    return audits.key_columns(SETTING, ["target", *["metric", "tolerance"] * bool(audits.summary.metric.notna().any())])


def _tolerance_used(audits: Evidence) -> list[Column]:
    used = {tuple(map(str, keys.values())): _used(audits, keys) for keys, _ in split(audits.summary, SETTING)}
    column = Column("tolerance used", lambda row: used.get(tuple(str(row[key]) for key in SETTING)) or "-")
    return [column] * any(used.values())


def gains(audits: Evidence) -> Table:
    summary = audits.summary
    shown = {
        "no_model_accuracy": "without the model",
        "best_accuracy": "with it",
        "gain": "gain",
        "balanced_gain": "gain in balanced accuracy",
        "moved_gain": "gain on moved rows",
        "correction_gain": "gain from correction",
    }
    columns = [*_keys(audits), key_column("verdict"), *_tolerance_used(audits)]
    for name, header in shown.items():
        if summary[name].notna().any():
            columns.append(estimate_column(header, name, "+" * name.endswith("gain")))
    more = ["effective_tolerance", "unfairness", "moved_share"]
    data = summary[
        [
            *SETTING,
            "verdict",
            "reason",
            "exposed_group",
            "seeds",
            "failed_trials",
            *with_ends(*shown, *more),
            "detection_rate",
        ]
    ]
    caption = " ".join(wording.GAIN.split())
    return Table("gains", "Accuracy of guessing the groups", caption, data, [*columns, key_column("seeds")])


def guessers(audits: Evidence) -> Table:
    scores = with_ends("accuracy", "balanced_accuracy")
    rows = [
        {key: row[key] for key in SETTING} | {"guesser": name} | {score: row[f"{name}_{score}"] for score in scores}
        for row in audits.summary.to_dict("records")
        for name in _GUESSERS
        if not math.isnan(row[f"{name}_accuracy"])
    ]
    columns = [
        *audits.key_columns(SETTING),
        Column("guess", lambda row: _GUESSERS[row["guesser"]], numeric=False, names_row=True),
        estimate_column("accuracy", "accuracy"),
        estimate_column("balanced accuracy", "balanced_accuracy"),
        *_tolerance_used(audits),
    ]
    caption = "Means over seeds, with 95% intervals. Unseen rows are those that the model never trained on."
    return Table("guessers", "Every adversary and control", caption, pd.DataFrame(rows), columns, folded=len(rows) > 13)


def charts(audits: Evidence) -> Iterator[Chart]:
    """Curves for the models that met several tolerances, and a row for each guess for the others."""
    ranked = _ranked(audits)
    models = split(ranked[ranked.seeds > 0], _MODEL)
    caption = (
        "The share of the groups guessed right: means over seeds, with 95% intervals. Only what lies beyond the best "
        "adversary without the model, the dashed line, is leaked by it."
    )
    for name, title, swept in [
        ("accuracy", "Accuracy against tolerance", True),
        ("guesses", "Accuracy of the attacks and their controls", False),
    ]:
        kind = [rows.sort_index() for _, rows in models if (len(rows) > 1) == swept]
        shown = sorted(kind[: audits.most(_MOST_PANELS)], key=lambda rows: rows.index[0])
        panels = [panel for rows in shown for panel in (_curves if swept else _dots)(audits, rows)]
        legend = [(_GUESSERS[guesser], style) for guesser, style in _LOOKS.items()] if swept else []
        more = " The tolerance that was used may be larger; the table of gains has it." * swept
        more += left_out(len(shown), len(kind), "the gravest first")
        yield Chart(name, title, caption + more, panels, legend)


def _title(audits: Evidence, row: Row, keys: list[str]) -> str:
    return _label(audits, row, keys, ["target", "metric"])


def _curves(audits: Evidence, rows: pd.DataFrame) -> list[Panel]:
    rows = rows.sort_values("tolerance")
    lines = [
        plots.Curve(style, rows.tolerance, *(rows[column] for column in with_ends(f"{name}_accuracy")))
        for name, style in _LOOKS.items()
    ]
    draw = partial(plots.tolerances, lines=lines)
    return [Panel(_title(audits, rows.iloc[0], _MODEL), draw)]


def _dots(audits: Evidence, rows: pd.DataFrame) -> list[Panel]:
    row = rows.iloc[0]
    marks = [
        plots.Mark(
            text,
            Style(_CONTROLS.get(name.removeprefix("moved_"), _LOOKS["baseline"]).color, "o"),
            *row[with_ends(f"{name}_accuracy")].astype(float).clip(0, 1),
        )
        for name, text in _GUESSERS.items()
        if not math.isnan(row[f"{name}_accuracy"])
    ]
    return plots.dots(_title(audits, row, SETTING), marks, "accuracy", row.no_model_accuracy, (0, 1))
