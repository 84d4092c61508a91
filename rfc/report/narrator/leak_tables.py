"""The tables of leakage tests."""

import math

import pandas as pd

from rfc.judging.intervals import with_ends
from rfc.report.blocks import Column, Table
from rfc.report.evidence.leaks import GUESSERS, SETTING, Leaks
from rfc.report.evidence.trials import estimate_column, key_column

_ACCURACIES = {"no_model_accuracy": "without the model", "best_accuracy": "with it"}
_GAINS = {"gain": "gain", "balanced_gain": "gain in balanced accuracy"}
_FURTHER_GAINS = {"moved_gain": "gain on moved rows", "correction_gain": "gain from correction"}
_MOST_OPEN = 15


def gains(leaks: Leaks, brief: bool = False) -> Table:
    """A `brief` one has only the gains that the verdict rests on."""
    summary, every = leaks.summary, _ACCURACIES | _GAINS | _FURTHER_GAINS
    always = ["target", "metric", "tolerance"] if summary.metric.notna().any() else ["target"]
    columns = [*leaks.key_columns(SETTING, always), key_column("verdict")]
    if not brief and leaks.tolerance_used():
        columns.append(Column("tolerance used", lambda row: leaks.tolerance_used(row) or "-"))
    for name, header in (_GAINS if brief else every).items():
        if summary[name].notna().any():
            columns.append(estimate_column(header, name, "" if name in _ACCURACIES else "+"))
    figures = with_ends(*every, "effective_tolerance", "unfairness", "moved_share")
    kept = [*SETTING, "verdict", "reason", "exposed_group", "seeds", "failed_trials", *figures, "detection_rate"]
    caption = (
        "Brackets hold 95% intervals over seeds, which split the same rows anew. A gain is that of the attack that did "
        "best on validation rows. Balanced accuracy counts every group alike, and its gain is between adversaries that "
        "do so too. It is a lower bound on leakage: a stronger attack may exist."
    )
    return Table("gains", "Accuracy of guessing the groups", caption, summary[kept], [*columns, key_column("seeds")])


def guessers(leaks: Leaks) -> Table:
    scores = with_ends("accuracy", "balanced_accuracy")
    rows = [
        {key: row[key] for key in SETTING} | {"guesser": name} | {score: row[f"{name}_{score}"] for score in scores}
        for row in leaks.summary.to_dict("records")
        for name in GUESSERS
        if not math.isnan(row[f"{name}_accuracy"])
    ]
    columns = [
        *leaks.key_columns(SETTING),
        Column("guess", lambda row: GUESSERS[row["guesser"]], numeric=False, names_row=True),
        estimate_column("accuracy", "accuracy"),
        estimate_column("balanced accuracy", "balanced_accuracy"),
    ]
    caption = "Means over seeds, with 95% intervals. Unseen rows are those that the model never trained on."
    folded = len(rows) > _MOST_OPEN
    return Table("guessers", "Every adversary and control", caption, pd.DataFrame(rows), columns, folded)
