"""What liars do, and what comes of it, as attacks and coalitions both tell it."""

import pandas as pd

from rfc.report.evidence.attacks import Attacks, aim
from rfc.report.evidence.examples import ShareChange
from rfc.report.evidence.naming import Naming
from rfc.report.narrator import sentences
from rfc.threats.selection import selections, threats_in

SCALE = "1 means that every cluster has the same mix of people as the whole table, and 0 that one lacks a group"


def deed(attacks: Attacks, case: pd.Series, several: bool = True) -> str:
    """What the attackers do, as it follows "people who" or "person who"."""
    own = attacks.planned[attacks.planned.run == case.run]
    text = threats_in(selections(own))[0].deed
    if not several:
        text = text.replace(" ", "s ", 1)
    return text.format(Naming.of(attacks.data(case)).noun)


def breaks(share: float, overall: float, floor: float) -> bool:
    return share < floor * overall or floor * share > overall


def without_lies(harm: ShareChange, floor: float) -> str:
    who = harm.attribute.people(harm.group)
    return sentences.skew(who, f"cluster {harm.cluster}", harm.clean_share, harm.overall_share, floor=floor)


def with_lies(harm: ShareChange, floor: float | None = None) -> str:
    if floor is not None and not breaks(harm.share, harm.overall_share, floor):
        floor = None
    who = harm.attribute.people(harm.group)
    return sentences.skew(who, f"cluster {harm.cluster}", harm.share, harm.overall_share, harm.clean_share, floor)


def on_average(objective: str, clean: float, attacked: float) -> str:
    """For where no cluster can be named."""
    if pd.isna(clean) or pd.isna(attacked):
        return "the clustering could not be scored."
    if objective == "balance":
        return f"fairness goes from {clean:.2f} to {attacked:.2f} on average, where {SCALE}."
    return f"the chosen measure of fairness ({aim(objective)[1]}) goes from {clean:.3f} to {attacked:.3f} on average."
