"""Names, numbers and tables as Markdown."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from rfc.judging.intervals import Estimate

DATASETS = {
    "mnist-usps": "MNIST-USPS",
    "office31": "Office-31",
    "digits": "DIGITS",
    "yale": "Yale",
    "mtfl": "MTFL",
    "yale-uncropped": "uncropped Yale",
    "adult": "Adult",
    "acs-public-coverage": "ACSPublicCoverage",
    "acs-income": "ACSIncome",
}
CLUSTERERS = {"sfd-published": "SFD", "fsc": "FSC", "kfc-published": "KFC", "cfc-published": "CFC"}
NOT_COMPARABLE = ("office31", "mtfl", "acs-public-coverage", "acs-income")


def data_name(name: str) -> str:
    return f"{DATASETS[name]}‡" if name in NOT_COMPARABLE else DATASETS[name]


def cases(scores: pd.DataFrame, *more: str) -> Iterator[tuple[Any, pd.DataFrame]]:
    """The rows of each data set, clusterer and further key, in the papers' order."""
    order = {name: place for place, name in enumerate([*DATASETS, *CLUSTERERS])}
    groups = scores.groupby(["dataset", "clusterer", *more])
    yield from sorted(groups, key=lambda group: [order.get(name, len(order)) for name in group[0][:2]])


def number(value: float, sign: str = "") -> str:
    if pd.isna(value):
        return "-"
    return "inf" if math.isinf(value) else f"{round(value, 3) + 0.0:{sign}.3f}"  # adding 0.0 drops the sign of -0.0


def interval(found: Estimate) -> str:
    mean, low, high = (number(each, "+") for each in found)
    return mean if math.isnan(found.low) else f"{mean} [{low}, {high}]"


def span(values: Iterable[float], sign: str = "") -> str:
    """From the least to the most, or one figure if those read the same."""
    ordered = sorted(values)
    least, most = number(ordered[0], sign), number(ordered[-1], sign)
    return least if least == most else f"{least} to {most}"


def percent(clean: float, attacked: float) -> str:
    """A change from 0 is undefined."""
    if not clean or pd.isna(attacked - clean):
        return "-"
    change = round(100 * (attacked / clean - 1))
    return f"{change:+d}%" if change else "0%"


def means(scores: pd.DataFrame, metric: str, conditions: Sequence[str]) -> str:
    return " / ".join(number(scores[f"{metric}_{condition}"].mean()) for condition in conditions)


def printed(row: pd.Series, conditions: Sequence[str]) -> str:
    """A published row's figures, with a dagger on those that are not to be trusted."""
    return " / ".join(number(row[each]) + ("†" if each in row.distrusted.split() else "") for each in conditions)


def listing(items: Iterable[str]) -> str:
    *others, last = list(items) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(str(cell) for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])
