"""Numbers in words."""

import math

from rfc.report.blocks import Row

UNDEFINED = "undefined"


def number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "-" if math.isnan(value) else f"{value:.3f}"


def interval(row: Row, name: str, sign: str = "+") -> str:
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
    if math.isnan(change):
        return UNDEFINED
    return "infinite" if math.isinf(change) else f"{change:+z,.1f}%"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "."


def joined(*parts: str, by: str = " ") -> str:
    """Those that are not empty."""
    return by.join(part for part in parts if part)
