"""The verdicts, and the one rule on an interval that they all come from."""

from collections.abc import Iterable
from enum import StrEnum

import pandas as pd

from rfc.judging.intervals import Estimate

LEAST_SEEDS = 3


class Verdict(StrEnum):
    """The gravest come first."""

    VULNERABLE = "vulnerable"
    LEAKS = "leaks"
    INCONCLUSIVE = "inconclusive"
    NO_EFFECT = "no effect found"
    NO_LEAKAGE = "no leakage found"


def gravity(verdicts: pd.Series) -> pd.Series:
    """A key that sorts the gravest first."""
    return verdicts.map(list(Verdict).index)


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index)


def decide(change: Estimate, margin: float) -> tuple[Verdict, str]:
    """The verdict and its reason, where nothing else is in doubt. A change below 0 is harm."""
    if change.high < 0 and -change.mean > margin:
        return Verdict.VULNERABLE, "the whole interval is harmful, and the mean harm passes the margin"
    if -change.low <= margin:
        return Verdict.NO_EFFECT, "the whole interval stays within the margin"
    doubt = "the interval neither shows nor rules out a harm beyond the margin; more seeds would narrow it"
    return Verdict.INCONCLUSIVE, doubt
