"""The figure of what a guarantee costs."""

from functools import partial
from typing import Any

import pandas as pd

from rfc.report.blocks import Chart, Panel, Style

_LOOKS = {
    "certified-kmeans": Style("#0072b2", "o", "-"),
    "kmeans": Style("#565d66", "", ":"),
    "fair-kmeans": Style("#d55e00", "", "--"),
    "robust-kmeans": Style("#009e73", "", "-."),
}


def chart(prices: pd.DataFrame, title: str) -> Chart:
    """From the table of `price_of_guarantee`."""
    others = prices[prices.liars.isna()]
    legend = [("certified-kmeans", _LOOKS["certified-kmeans"])]
    legend += [(f"{name}, no guarantee", _LOOKS[name]) for name in others.clusterer]
    return Chart("price", title, "", [Panel(title, partial(_draw, prices=prices), 3.0)], legend)


def _draw(ax: Any, prices: pd.DataFrame) -> None:
    certified = prices.dropna(subset="liars")
    ax.plot(certified.liars.astype(int), 100 * certified.extra_cost, **_LOOKS["certified-kmeans"]._asdict())
    for row in prices[prices.liars.isna()].itertuples():
        ax.axhline(100 * row.extra_cost, **_LOOKS[row.clusterer]._asdict())
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="liars that it provably survives", ylabel="cost over group-blind k-means (%)")
