"""The figures of leakage tests."""

import math
from functools import partial

import pandas as pd

from rfc.judging.intervals import with_ends
from rfc.report import wording
from rfc.report.blocks import BLACK, GREY, Chart, Panel, Style, styles
from rfc.report.evidence.leaks import GUESSERS, SETTING, Leaks
from rfc.report.evidence.trials import left_out, split
from rfc.report.figures import plots

_SWEEP = [key for key in SETTING if key != "tolerance"]
_CONTROLS = {"majority": Style(GREY, "", ":"), "no_model": Style(BLACK, "", "--")}
_LOOKS = _CONTROLS | styles(["baseline", "corrected", "estimated", "unseen_corrected", "strong"])
_MOST_PANELS = 24
_CAPTION = (
    "The share of the groups guessed right: means over seeds, with 95% intervals. Only what lies beyond the best "
    "adversary without the model, the dashed line, is leaked by it."
)


def accuracy(leaks: Leaks) -> Chart:
    """Curves, for the models that met several tolerances."""
    shown, omitted = _chosen(leaks, swept=True)
    limits, panels = _scale(shown, list(_LOOKS)), []
    for rows in shown:
        rows = rows.sort_values("tolerance")
        lines = [
            plots.Curve(style, rows.tolerance, *(rows[column] for column in with_ends(f"{name}_accuracy")))
            for name, style in _LOOKS.items()
        ]
        panels.append(Panel(_title(leaks, rows.iloc[0]), partial(plots.tolerances, lines=lines, limits=limits)))
    caption = f"{_CAPTION} The tolerance that was used may be larger; the table of gains has it.{omitted}"
    legend = [(GUESSERS[guesser], style) for guesser, style in _LOOKS.items()]
    return Chart("accuracy", "Accuracy against tolerance", caption, panels, legend)


def guesses(leaks: Leaks) -> Chart:
    """A row for each guess, for the other models."""
    shown, omitted = _chosen(leaks, swept=False)
    limits, panels = _scale(shown, list(GUESSERS)), []
    for rows in shown:
        row, marks = rows.iloc[0], []
        for name, text in GUESSERS.items():
            if not math.isnan(row[f"{name}_accuracy"]):
                colour = _CONTROLS.get(name.removeprefix("moved_"), _LOOKS["baseline"]).color
                marks.append(plots.Mark(text, Style(colour, "o"), *row[with_ends(f"{name}_accuracy")].astype(float)))
        title = wording.joined(_title(leaks, row), leaks.tolerance(row), by=", ")
        panels += plots.dots(title, marks, "accuracy", limits, (_CONTROLS["no_model"], row.no_model_accuracy))
    return Chart("guesses", "Accuracy of the attacks and their controls", _CAPTION + omitted, panels)


def _chosen(leaks: Leaks, swept: bool) -> tuple[list[pd.DataFrame], str]:
    """The gravest models' settings in the order of the run, and a sentence on the rest."""
    models = split(leaks.ranked[leaks.ranked.seeds > 0], _SWEEP)
    kind = [rows.sort_index() for _, rows in models if (len(rows) > 1) == swept]
    shown = sorted(kind[: leaks.most(_MOST_PANELS)], key=lambda rows: rows.index[0])
    return shown, left_out(len(shown), len(kind), "the gravest first")


def _scale(shown: list[pd.DataFrame], guessers: list[str]) -> plots.Range:
    columns = with_ends(*(f"{name}_accuracy" for name in guessers))
    return plots.scale((rows[columns] for rows in shown), (0, 1))


def _title(leaks: Leaks, row: pd.Series) -> str:
    return leaks.label(row, _SWEEP, ["target", "metric"])
