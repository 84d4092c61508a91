"""What leakage audits allow one to conclude. A gain is accuracy with the model's output minus accuracy without it."""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

import pandas as pd

from rfc.judging.intervals import chance_of_fall, estimate
from rfc.judging.verdicts import LEAST_SEEDS, Verdict, decide
from rfc.results.schemas import LEAKAGE, LEAKAGE_SCORES
from rfc.results.states import TrialStatus

MARGIN = 0.005  # the gain that counts
_MOVED_MARGIN = 0.05  # the same among the few people whom a clustering moved, whose accuracy is rougher
CLEAR_EPSILON = math.log(2)  # a cluster can double the odds of a group
SETTING = LEAKAGE.setting
SCORES, DECISIONS = "scores", "decisions"  # the last words of the targets' names, where a model's output has two forms
_MEASURES = {"gain": "accuracy", "balanced_gain": "balanced accuracy"}
_MOVED_TRIES = len(_MEASURES) + 1
_CONTROL, _LEAST_ROOM = "no_model_weighted_balanced_accuracy", 0.02
_OF_A_GAIN = {Verdict.VULNERABLE: Verdict.LEAKS, Verdict.NO_EFFECT: Verdict.NO_LEAKAGE}


class LeakDoubt(StrEnum):
    """Why a model is neither shown to leak nor cleared."""

    STAND_IN = "stand-in"
    FEW_SEEDS = "few seeds"
    OLD_RUN = "old run"
    NO_ROOM = "no room"
    WIDE_INTERVAL = "wide interval"


def judge_audits(trials: pd.DataFrame) -> pd.DataFrame:
    """One row per setting: every score's mean and 95% interval over the seeds, and the verdict."""
    settings = trials.groupby(SETTING, sort=False, dropna=False)
    rows = [dict(zip(SETTING, key, strict=True)) | _summarise(each) for key, each in settings]
    return pd.DataFrame([row | {"reason": row["reason"] + _other_form(row, rows)} for row in rows])


def _other_form(row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> str:
    """A verdict on scores, or on the decisions that were made from them, is given with that on the other."""
    for form, other, words in [
        (SCORES, DECISIONS, "the decisions alone"),
        (DECISIONS, SCORES, "the scores behind them"),
    ]:
        if row["target"].endswith(form):
            twin = {**row, "target": row["target"].removesuffix(form) + other}
            for each in rows:
                if all(each[key] == twin[key] for key in SETTING):
                    return f". That is for the {form}; for {words}: {each['verdict']}"
    return ""


def judge_gain(gains: pd.Series, margin: float = MARGIN, tries: int = 1) -> Verdict:
    """From one gain for each seed."""
    verdict = decide(estimate(-gains, tries), margin)[0] if len(gains) >= LEAST_SEEDS else Verdict.INCONCLUSIVE
    return _OF_A_GAIN.get(verdict, verdict)


def leaks_for_moved(done: pd.DataFrame, looks: int = 1) -> bool:
    """Whether these trials show a leak of the people who are not in their nearest cluster."""
    return judge_gain(done.moved_gain.dropna(), _MOVED_MARGIN, _MOVED_TRIES * looks) == Verdict.LEAKS


def judge_with_one_person(
    on_average: Verdict | None, epsilon: float | None, least_decided: float | None, failed: bool
) -> tuple[Verdict, str] | None:
    """The verdict and its reason, if what was found of single people overrules the one on the gains."""
    if on_average == Verdict.LEAKS:
        return None
    if epsilon is not None and epsilon >= CLEAR_EPSILON:
        return Verdict.LEAKS, "some people's groups can be read off their clusters"
    if on_average != Verdict.NO_LEAKAGE:
        return None
    if epsilon or least_decided:
        return Verdict.INCONCLUSIVE, "the guesses gain little on average, but some clusters depend on a person's group"
    if failed:
        return Verdict.INCONCLUSIVE, "the guesses gain little on average, but single people could not be tested"
    return None


def _summarise(trials: pd.DataFrame) -> dict[str, Any]:
    done = trials[trials.status == TrialStatus.DONE]
    row: dict[str, Any] = {"seeds": len(done), "failed_trials": len(trials) - len(done)}
    exposed = min(done.exposed_group.mode(), default=None)
    for name in LEAKAGE_SCORES:
        values = done[name][done.exposed_group == exposed] if name.startswith("exposed") else done[name]
        row |= estimate(values).within(-1 if name.endswith("gain") else 0, 1).columns(name)
    row |= estimate(done.corrected_accuracy - done.baseline_accuracy).columns("correction_gain")
    found = {name: judge_gain(done[name], tries=len(_MEASURES)) for name in _MEASURES}
    leaking = [name for name in _MEASURES if found[name] == Verdict.LEAKS]
    doubt, chance = None, len(_MEASURES) * min(chance_of_fall(-done[name]) for name in leaking or _MEASURES)
    if leaking:  # either measure can show a leak
        verdict, reason = (
            Verdict.LEAKS,
            f"the model's output raises {' and '.join(_MEASURES[name] for name in leaking)}",
        )
    elif leaks_for_moved(done):
        verdict, reason = Verdict.LEAKS, "the model's output raises accuracy for the people whom it moved"
        chance = _MOVED_TRIES * chance_of_fall(-done.moved_gain)
    else:
        doubt, reason = _doubt(found, done, row[_CONTROL])
        verdict = Verdict.INCONCLUSIVE if doubt else Verdict.NO_LEAKAGE
    return row | {
        "detection_rate": estimate(done.metric_detected.astype(float)).mean,
        "verdict": verdict.value,
        "reason": reason,
        "p_value": min(chance, 1),
        "exposed_group": exposed,
        "doubt": doubt.value if doubt else None,
    }


def _doubt(found: Mapping[str, Verdict], done: pd.DataFrame, control: float) -> tuple[LeakDoubt | None, str]:
    """To clear a model, both measures must, and must have had room to show a leak."""
    if done.stand_in.dropna().any():
        return LeakDoubt.STAND_IN, "a feature hides any gain, as the warning says"
    if len(done) < LEAST_SEEDS:
        return LeakDoubt.FEW_SEEDS, f"only {len(done)} seed(s) have a result, and a verdict needs {LEAST_SEEDS}"
    if done.stand_in.isna().any():
        return LeakDoubt.OLD_RUN, "this run is from a version that could miss a leak of a small group; run it again"
    if control > 1 - _LEAST_ROOM:
        return LeakDoubt.NO_ROOM, "the features alone give the groups away, so no gain could show"
    if Verdict.INCONCLUSIVE in found.values() or estimate(done.moved_gain).mean > _MOVED_MARGIN:
        return LeakDoubt.WIDE_INTERVAL, "the intervals neither show nor rule out a gain"
    return None, "neither gain passes half a point"
