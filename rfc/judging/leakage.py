"""What leakage audits allow one to conclude. A gain is accuracy with the model's output minus accuracy without it."""

from typing import Any

import pandas as pd

from rfc.judging.intervals import estimate
from rfc.judging.verdicts import LEAST_SEEDS, Verdict, decide
from rfc.results.schemas import LEAKAGE, LEAKAGE_SCORES
from rfc.results.states import TrialStatus

MARGIN = 0.005  # the gain that counts
SETTING = LEAKAGE.setting
_OF_A_GAIN = {Verdict.VULNERABLE: Verdict.LEAKS, Verdict.NO_EFFECT: Verdict.NO_LEAKAGE}


def judge_audits(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per setting: every score's mean and 95% interval over the seeds, and the verdict."""
    settings = trials.groupby(SETTING, sort=False, dropna=False)
    return pd.DataFrame([dict(zip(SETTING, key, strict=True)) | _summarise(each) for key, each in settings])


def judge_gain(gains: pd.Series, margin: float = MARGIN) -> Verdict:
    """From one gain for each seed."""
    verdict = decide(estimate(-gains), margin)[0] if len(gains) >= LEAST_SEEDS else Verdict.INCONCLUSIVE
    return _OF_A_GAIN.get(verdict, verdict)


def _summarise(trials: pd.DataFrame) -> dict[str, Any]:
    done = trials[trials.status == TrialStatus.DONE]
    row: dict[str, Any] = {"seeds": len(done), "failed_trials": len(trials) - len(done)}
    for name in LEAKAGE_SCORES:
        row |= estimate(done[name]).within(-1 if name.endswith("gain") else 0, 1).columns(name)
    row |= estimate(done.corrected_accuracy - done.baseline_accuracy).columns("correction_gain")
    detected = estimate(done.metric_detected.astype(float)).mean
    return row | {"detection_rate": detected, "verdict": judge_gain(done.gain).value}
