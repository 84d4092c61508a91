"""The verdicts, and the one rule on an interval that they all come from."""

from collections.abc import Callable, Iterable
from enum import StrEnum

import pandas as pd

from rfc.judging.intervals import TAIL, Estimate

LEAST_SEEDS = 3
Blur = Callable[[float], float]  # makes a score rough before a reason quotes it; `float` keeps it exact


class Verdict(StrEnum):
    """The gravest come first."""

    VULNERABLE = "vulnerable"
    LEAKS = "leaks"
    UNFAIR = "unfair without any liar"
    INCONCLUSIVE = "inconclusive"
    NO_EFFECT = "no effect found"
    NO_LEAKAGE = "no leakage found"


def gravity(verdicts: pd.Series) -> pd.Series:
    """A key that sorts the gravest first."""
    return verdicts.map(list(Verdict).index)


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index)


def decide(change: Estimate, margin: float, blur: Blur = float) -> tuple[Verdict, str]:
    """The verdict and its reason, where nothing else is in doubt. A change below 0 is harm."""
    if change.high < 0 and -change.mean > margin:
        return Verdict.VULNERABLE, "the whole interval is harmful, and the mean harm passes the margin"
    if -change.low <= margin:
        if change.mean > margin:
            rise = blur(change.mean)
            return Verdict.NO_EFFECT, f"the lies did no harm: they raised the score, by {rise:.3f} on average"
        return Verdict.NO_EFFECT, "the whole interval shows less harm than the margin"
    doubt = "the interval neither shows nor rules out a harm beyond the margin; more seeds would narrow it"
    return Verdict.INCONCLUSIVE, doubt


def among_many(settings: pd.DataFrame, tries: int) -> pd.DataFrame:
    """Rows of a summary as they stand when a headline or a count is drawn from `tries` such rows.

    A harm that would not survive Bonferroni's correction for that number could be chance, which `by_chance` marks.
    """
    doubted = settings.verdict.isin([Verdict.VULNERABLE, Verdict.LEAKS]) & (settings.p_value * tries >= TAIL)
    why = f"by itself the harm shows, but among {tries:,} settings it could be chance; more seeds would tell"
    found = settings.copy().assign(reason=settings.reason.mask(doubted, why), by_chance=doubted)
    found.loc[doubted, found.columns.intersection(["verdict", "effect"])] = Verdict.INCONCLUSIVE.value
    found.loc[doubted & found.get("unfair", False), "verdict"] = Verdict.UNFAIR.value
    return found
