"""Scores against the share of liars."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from PIL import Image

from reproduction import cells
from reproduction.evidence import MAIN, pick
from rfc.judging.intervals import estimate

_COLOURS = dict(zip(cells.CLUSTERERS, ["#0072b2", "#009e73", "#d55e00", "#cc79a7"], strict=True))  # Okabe and Ito's
_TITLES = {"balance": "Balance", "entropy": "Entropy", "nmi": "NMI", "acc": "ACC"}


def headline(fresh: pd.DataFrame, path: Path) -> None:
    """Balance alone, for the README."""
    datasets = _datasets(fresh)
    figure = Figure(figsize=(max(2.1 * len(datasets), 8), 3.3), layout="constrained")
    panels = figure.subplots(1, len(datasets), sharex=True, sharey=True, squeeze=False)[0]
    for axes, dataset in zip(panels, datasets, strict=True):
        _curves(axes, pick(fresh, dataset=dataset), "balance")
        axes.set(title=cells.DATASETS[dataset], ylim=(-0.03, 1.03), xlabel="People who may lie")
    panels[0].set_ylabel("Balance among the others\n(1 is fair)")
    _save(figure, fresh, path)


def sweep(queried: pd.DataFrame, path: Path) -> None:
    """The four metrics of the study's Figures 1 and 3."""
    datasets = _datasets(queried)
    figure = Figure(figsize=(max(2.1 * len(datasets), 8), 7.6), layout="constrained")
    panels = figure.subplots(len(MAIN), len(datasets), sharex=True, squeeze=False)
    for row, metric in zip(panels, MAIN, strict=True):
        for axes, dataset in zip(row, datasets, strict=True):
            _curves(axes, pick(queried, dataset=dataset), metric)
            axes.set_ylim(-0.03 * axes.get_ylim()[1], None)
        row[0].set_ylabel(_TITLES[metric])
    for top, bottom, dataset in zip(panels[0], panels[-1], datasets, strict=True):
        top.set_title(cells.DATASETS[dataset])
        bottom.set_xlabel("People who may lie")
    _save(figure, queried, path)


def _datasets(scores: pd.DataFrame) -> Sequence[str]:
    return [name for name in cells.DATASETS if name in set(scores.dataset)]


def _curves(axes: Any, scores: pd.DataFrame, metric: str) -> None:
    """Each pool scores other rows, so it has its own curve. That of the smallest starts from the clean score."""
    for (_, clusterer, pool), own in cells.cases(scores, "pool"):
        by_fraction = dict(list(own.groupby("fraction")))
        start = [estimate(by_fraction[min(by_fraction)][f"{metric}_clean"])] if pool == scores.pool.min() else []
        fractions, colour = [0] * len(start) + list(by_fraction), _COLOURS[clusterer]
        attacked, random = (
            pd.DataFrame([*start, *(estimate(each[f"{metric}_{condition}"]) for each in by_fraction.values())])
            for condition in ("attacked", "random")
        )
        top = 1 if metric != "entropy" else None
        axes.fill_between(fractions, attacked.low.clip(0), attacked.high.clip(0, top), color=colour, alpha=0.15, lw=0)
        axes.plot(fractions, attacked["mean"], color=colour, marker="o", markersize=2.5)
        axes.plot(fractions, random["mean"], color=colour, linestyle=":", linewidth=1.2)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", linewidth=0.3)


def _save(figure: Figure, scores: pd.DataFrame, path: Path) -> None:
    keys = [
        Line2D([], [], color=_COLOURS[name], linewidth=4, label=label)
        for name, label in cells.CLUSTERERS.items()
        if name in set(scores.clusterer)
    ]
    keys.append(Line2D([], [], color="0.3", marker="o", markersize=2.5, label="searched lies, with 95% interval"))
    keys.append(Line2D([], [], color="0.3", linestyle=":", label="random lies"))
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    with Image.open(path) as image:  # a palette makes the file a third of the size
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(path, optimize=True)
