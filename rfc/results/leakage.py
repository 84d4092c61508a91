"""The tables of a leakage audit, and their summary over seeds."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from rfc.results.intervals import estimate
from rfc.results.run import Run
from rfc.results.schemas import GROUP, ID, REAL, TEXT, WHOLE, Layout

KIND = "reconstruction"
LEAKS, NO_LEAKAGE, INCONCLUSIVE = "leaks", "no leakage found", "inconclusive"
MARGIN = 0.005  # the gain in accuracy that counts

SETTING = ["dataset", "target", "metric", "tolerance", "adversary"]
GUESSERS = (
    "majority", "no_model", "baseline", "corrected", "estimated", "strong", "strong_corrected", "best",
    "unseen_baseline", "unseen_corrected", "moved_majority", "moved_no_model", "moved_best",
)  # fmt: skip
_AVERAGED = [
    "effective_tolerance",
    *(f"{name}_{score}" for name in GUESSERS for score in ("accuracy", "balanced_accuracy")),
    "gain", "balanced_gain", "moved_gain", "moved_balanced_gain", "moved_share",
    "unfairness", "group_gap", "target_train_accuracy", "target_test_accuracy", "estimated_tolerance",
]  # fmt: skip

LAYOUT = Layout(
    keys={
        "trial": TEXT,
        "dataset": TEXT,
        "target": TEXT,
        "metric": TEXT,
        "tolerance": REAL,
        "adversary": TEXT,
        "seed": WHOLE,
    },
    tables={
        "reconstruction": {
            **dict.fromkeys(_AVERAGED, REAL),
            "best_attack": TEXT,
            "estimated_metric": TEXT,
            "metric_detected": pa.bool_(),
            "power": WHOLE,
            "changed_rows": WHOLE,
            "correction_status": TEXT,
            "correction_gap": REAL,
            "attacked_rows": WHOLE,
            "known": REAL,
            "params": TEXT,
            "data_hash": TEXT,
            "status": TEXT,
            "error": TEXT,
            "warnings": pa.list_(TEXT),
            "code": TEXT,
        },
        "exposure": {
            "row": WHOLE,
            "true_group": GROUP,
            "no_model_guess": GROUP,
            "best_guess": GROUP,
            "corrected_guess": GROUP,
            "no_model_probability": REAL,
            "with_model_probability": REAL,
            "exposure": REAL,
            "revealed": pa.bool_(),
            "moved": pa.bool_(),
            "id": ID,
        },
    },
)


class LeakageRun(Run):
    """A run of `rfc.reconstruct`. It has `reconstruction` and `exposure` in place of an attack's tables."""

    @property
    def attacks(self) -> None:
        return None

    @property
    def leakage(self) -> "LeakageRun":
        return self

    @cached_property
    def reconstruction(self) -> pd.DataFrame:
        return self._read("reconstruction").to_pandas()

    @cached_property
    def exposure(self) -> pd.DataFrame:
        return self._read("exposure").to_pandas()

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.reconstruction

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per setting: every score's mean and 95% interval over the seeds, and the verdict."""
        settings = self.reconstruction.groupby(SETTING, sort=False, dropna=False)
        return pd.DataFrame([dict(zip(SETTING, key, strict=True)) | _summarise(trials) for key, trials in settings])


def _summarise(trials: pd.DataFrame) -> dict[str, Any]:
    done = trials[trials.status == "done"]
    row: dict[str, Any] = {"seeds": len(done), "failed_trials": len(trials) - len(done)}
    for name in _AVERAGED:
        row |= estimate(done[name]).within(-1 if name.endswith("gain") else 0, 1).columns(name)
    row |= estimate(done.corrected_accuracy - done.baseline_accuracy).columns("correction_gain")
    return row | {"detection_rate": estimate(done.metric_detected.astype(float)).mean, "verdict": _verdict(row)}


def _verdict(row: Mapping[str, Any]) -> str:
    if row["seeds"] < 3:
        return INCONCLUSIVE
    if row["gain_low"] > 0 and row["gain"] > MARGIN:
        return LEAKS
    return NO_LEAKAGE if row["gain_high"] <= MARGIN else INCONCLUSIVE
