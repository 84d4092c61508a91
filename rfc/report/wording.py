"""Numbers and conclusions in words, for both the terminal and the report."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from rfc.datasets.table import listing
from rfc.judging.verdicts import Verdict
from rfc.threats import selection

FRESH = "Clean, random and attacked are replays on fresh victim seeds; queried is the attack on the seed it saw."
NOT_FRESH = "With no replays, attacked includes the luck of the one victim seed that the search saw."
BRACKETS = "Brackets hold 95% intervals over seeds, widened for the number of searches. A change below 0 is harm."
DECIDED = "Worst search: {search}; {reason}."
GAIN = (
    "Brackets hold 95% intervals over seeds, which split the same rows anew. A gain is that of the attack that did\n"
    "best on validation rows. Balanced accuracy counts every group alike, and its gain is between adversaries that do\n"
    "so too. It is a lower bound on leakage: a stronger attack may exist."
)
UNCORRECTED = "{} trial(s) found no correction, and kept the guess"
UNDEFINED = "undefined"


def scored_on(trials: pd.DataFrame) -> str:
    return selection.scored_on(selection.selections(trials))


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else "-" if math.isnan(value) else f"{value:.3f}"


def interval(row: Mapping[str, Any], name: str, sign: str = "+") -> str:
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if math.isnan(mean):
        return "-"
    return f"{mean:{sign}.3f}" + ("" if math.isnan(low) else f" [{low:{sign}.3f}, {high:{sign}.3f}]")


def share(value: float) -> str:
    return f"{100 * value:.4g}%"


def percentages(*shares: float) -> list[str]:
    """With the fewest decimals, up to two, that keep different shares apart and a small one above 0."""
    distinct = {round(each, 6) for each in (0, 1, *shares) if not math.isnan(each)}
    digits = next((n for n in range(2) if len({f"{each:.{n}%}" for each in distinct}) == len(distinct)), 2)
    return [f"{each:.{digits}%}" for each in shares]


def people(amount: int) -> str:
    return "1 person" if amount == 1 else f"{amount:,} people"


def times(amount: int) -> str:
    return {1: "once", 2: "twice"}.get(amount, f"{amount:,} times")


def percent_change(before: float, after: float) -> float:
    """NaN from 0 to 0 and from an infinite score, and infinite from 0 to anything else."""
    if before == 0:
        return after * math.inf
    return 100 * (after - before) / abs(before)


def percent(change: float) -> str:
    return UNDEFINED if math.isnan(change) else "infinite" if math.isinf(change) else f"{change:+z,.1f}%"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "."


def verdict(row: Mapping[str, Any]) -> str:
    """Being unfair without any liar leads."""
    both = row["unfair"] and row["verdict"] == Verdict.VULNERABLE
    return f"{Verdict.UNFAIR}, and {Verdict.VULNERABLE}" if both else row["verdict"]


def compared(name: str, unfair: bool) -> str:
    return f"{name} ({Verdict.UNFAIR})" if unfair else name


def overruled(row: Mapping[str, Any]) -> str:
    """What a defence did to the self-reports, if anything."""
    if not row["overruled_attacked"] + row["overruled_clean"] > 0:
        return ""
    return (
        f"Its defence overruled {row['overruled_attacked']:,.1f} self-reported groups under attack on average, "
        f"and {row['overruled_clean']:,.1f} when nobody lied."
    )


def exposed(row: Mapping[str, Any]) -> str:
    if not row["exposed_with_model_probability"] > row["exposed_no_model_probability"] + 0.005:
        return ""
    return (
        f"The most exposed group is {listing([row['exposed_group']])}: the adversary gives its members a "
        f"{row['exposed_with_model_probability']:.0%} chance of belonging to it, against "
        f"{row['exposed_no_model_probability']:.0%} without the model."
    )
