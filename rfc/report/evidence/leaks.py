"""The leakage tests of a report, by model."""

from functools import cached_property

import pandas as pd

from rfc.judging import leakage
from rfc.judging.runs import LeakageRun
from rfc.judging.verdicts import among_many, gravity
from rfc.report.blocks import Row
from rfc.report.evidence.trials import Evidence, split

SETTING = ["run", *leakage.SETTING]
MODEL = SETTING[:3]  # what one verdict is about
GUESSERS = {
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


class Leaks(Evidence[LeakageRun]):
    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The settings, the gravest first. A report draws on all, so their verdicts allow for their number."""
        summary = among_many(self.summary, len(self.summary))
        loss = -summary[["gain", "balanced_gain"]].max(axis=1)
        return summary.assign(gravity=gravity(summary.verdict), loss=loss).sort_values(["gravity", "loss"])

    @cached_property
    def models(self) -> list[pd.DataFrame]:
        """Each model's settings, in that order."""
        return [rows for _, rows in split(self.ranked, MODEL)]

    def tolerance_used(self, row: Row | None = None) -> str:
        """The range that the corrections really used, in one setting or in all. Empty if none did."""
        trials = self.trials
        if row is not None:
            trials = trials[(trials[SETTING] == [row[key] for key in SETTING]).all(axis=1)]
        used = trials.effective_tolerance.dropna()
        return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (used.min(), used.max()))) if len(used) else ""

    def tolerance(self, row: Row) -> str:
        """It gives the one that was used, and where that differs the one that was asked for too."""
        used = self.tolerance_used(row)
        if not used:
            return ""
        asked = f"{row['tolerance']:.3g}"
        return f"tolerance {used}" if used == asked else f"tolerance {used} (raised from {asked})"
