"""The leaderboard's curves on one data set."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rfc.report.blocks import GREY, Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TICKS = (0, 1, 3, 10, 30, 100, 300)


def draw_curves(
    ax: "Axes", points: pd.DataFrame, looks: Mapping[str, Style], stressed: Collection[str], mark: str
) -> None:
    """`points` has a row for each method and setting. Each method's staircase bounds the area that is its score."""
    most = points.most_liars.max() if len(points) else 100
    for method, own in points.sort_values("quality", ascending=False).groupby("method", sort=False):
        look, x = looks[str(method)], own.quality.to_numpy()
        y = np.log1p((own.coalition - 1).clip(0, most).to_numpy())
        steps = np.maximum.accumulate(y)
        ax.step([x[0], *x, 0], [0, *steps, steps[-1]], where="post", color=look.color, alpha=0.5, linewidth=1)
        ax.plot(x, y, look.marker, color=look.color, ms=10 if method in stressed else 6, clip_on=False)
    ticks = [each for each in _TICKS if each <= most]
    ax.set_yticks(np.log1p(ticks), map(str, ticks))
    right = 1.08 * points.quality.max() if len(points) else 1
    ax.set(xlabel="quality", ylabel="liars survived", xlim=(0, right), ylim=(0, np.log1p(most)))
    ax.text(0.02, 0.97, mark, transform=ax.transAxes, va="top", color=GREY, fontsize=7)
