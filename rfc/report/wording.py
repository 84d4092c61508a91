"""Numbers and conclusions in words, for both the terminal and the report."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from rfc.judging.attacks import CAVEAT
from rfc.judging.coalition import CoalitionStatus
from rfc.threats.selection import selections, threats_in

FRESH = "Clean, random and attacked are replays on fresh victim seeds; queried is the attack on the seed it saw."
NOT_FRESH = "With no replays, attacked includes the luck of the one victim seed that the search saw."
BRACKETS = "Brackets hold 95% intervals over seeds, widened for the number of searches. A change below 0 is harm."
DECIDED = "Worst search: {search}; {reason}."
GAIN = (
    "Brackets hold 95% intervals over seeds, which split the same rows anew. The gain is that of the attack\n"
    "that did best on validation rows. It is a lower bound on leakage: a stronger one may exist."
)
UNCORRECTED = "{} trial(s) found no correction, and kept the guess"
UNDEFINED = "undefined"


def scored_on(trials: pd.DataFrame) -> str:
    return ", or ".join(dict.fromkeys(threat.scored_on for threat in threats_in(selections(trials))))


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else "-" if math.isnan(value) else f"{value:.3f}"


def interval(row: Mapping[str, Any], name: str, sign: str = "+") -> str:
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if math.isnan(mean):
        return "-"
    return f"{mean:{sign}.3f}" + ("" if math.isnan(low) else f" [{low:{sign}.3f}, {high:{sign}.3f}]")


def share(value: float) -> str:
    return f"{100 * value:.4g}%"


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


def coalition(found: Mapping[str, Any]) -> list[str]:
    """The conclusion and then its caveats, from what run.json keeps. A search that failed has none."""
    floor = f"the floor of {found['floor']:g}"
    if found["status"] == CoalitionStatus.BROKEN:
        confident = found["confident_fraction"]
        return [
            f"At most {found['liars']:,} liars (fraction {found['fraction']:.4f}) break {floor}.",
            *([f"At fraction {confident:.4f}, the whole interval is beyond it."] if confident else []),
            "That is an upper bound: a stronger attack may need fewer.",
        ]
    if found["status"] == CoalitionStatus.ALREADY_BROKEN:
        return [f"The clustering breaks {floor} before any attack, so it takes no liar."]
    if found["status"] == CoalitionStatus.NOT_BROKEN:
        largest = max(point["fraction"] for point in found["curve"])
        return [f"No coalition up to fraction {largest:.4f} broke {floor}.", CAVEAT]
    return []


def breaks(point: Mapping[str, Any]) -> str:
    return "yes" if point["confident"] else "on average" if point["broken"] else "no"
