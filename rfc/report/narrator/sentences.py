"""The findings that a run and an audit both tell: a skewed cluster, a list of liars, and a leak."""

import math
from collections.abc import Sequence

from rfc.datasets.table import listing
from rfc.report.wording import percentages
from rfc.results.coalition import Claim, Trait

UPPER_BOUND = "That is an upper bound: a cleverer attack may need fewer."


def skew(
    who: str, where: str, share: float, overall: float, clean: float = math.nan, floor: float | None = None
) -> str:
    """Such as "people whose sex is F are 26% of cluster 2, against 33% overall." `clean` is the share without lies."""
    low = share < overall
    limit = math.nan
    if floor is not None:
        limit = overall * floor if low else min(overall / floor, 1)
    held, usual, before, allowed = percentages(share, overall, clean, limit)
    text = f"{who} are {held} of {where}, against {usual} overall."
    if not math.isnan(clean):
        text += f" Without the lies they are {before} of it."
    if floor is not None:
        text += f" The fairness floor ({floor:g}) allows no {'less' if low else 'more'} than {allowed}."
    return text


def crowded(share: float | None) -> str:
    """`share` is None where it may not be told."""
    held = "most" if share is None else f"{share:.1%}"
    return f"One cluster holds {held} of the people, which makes any clustering look fairer."


def held_up(breaks: int, tests: int) -> str:
    """How a list of liars did on refits that had no part in finding it."""
    return f"The same lies broke the floor in {breaks:,} of {tests:,} further tests."


def who_lies(claims: Sequence[Claim], traits: Sequence[Trait]) -> str:
    """What the liars report, and what sets them apart. It names nobody."""
    told = []
    for claim in claims:
        text = f"{claim.count:,} of group {listing([claim.true_group])}"
        if claim.reported_group != claim.true_group:
            text += f" reporting {listing([claim.reported_group])}"
        told.append(text)
    if not traits:
        return f"Who lies: {listing(told, 4)}."
    common = [f"{_trait(each)} ({each.liars:,} of them, but {each.overall_share:.1%} of everyone)" for each in traits]
    return f"Who lies: {listing(told, 4)}. What sets them apart: {'; '.join(common)}."


def _trait(trait: Trait) -> str:
    name = listing([trait.feature])
    return {"highest": f"high {name}", "lowest": f"low {name}", "is": name, "is not": f"not {name}"}[trait.end]


def guesses(secret: str, seen: str, without: float, given: float) -> str:
    """How often an outsider guesses the `secret`, such as "sex", before and after they have `seen` "the clusters"."""
    before, after = percentages(without, given)
    return (
        f"From the other columns, an outsider guesses a person's {secret} correctly {before} of the time. "
        f"With {seen} as well, it is {after}."
    )


def guesses_alike(without: float, given: float) -> str:
    before, after = percentages(without, given)
    return f"Counting small groups as much as large ones, the guesses go from {before} to {after}."


def guesses_of_moved(share: float, without: float, given: float) -> str:
    before, after = percentages(without, given)
    return f"For the {share:.1%} who are not in their nearest cluster, the guesses go from {before} to {after}."
