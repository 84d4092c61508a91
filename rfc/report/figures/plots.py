"""The kinds of panel. Each draws on axes that it is given, and skips what is undefined or infinite."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfc.report import wording
from rfc.report.blocks import BLACK, GREY, Panel, Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Range = tuple[float, float]
ANY: Range = (-math.inf, math.inf)
MOST_DOTS = 12
_MOST_MARKERS, _FEW_POINTS = 15, 30
_STEPS = [1, 2, 5, 10]
_LONGEST_LABEL = 48
_LEAST_SPAN = 0.1


class Curve(NamedTuple):
    style: Style
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


class Mark(NamedTuple):
    label: str
    style: Style
    mean: float
    low: float
    high: float


def _finite(values: ArrayLike | None) -> np.ndarray:
    values = np.asarray(values, float)
    return np.where(np.isfinite(values), values, np.nan)


def _short(text: str) -> str:
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def _say_if_empty(ax: "Axes", values: Sequence[ArrayLike]) -> None:
    if not any(np.isfinite(np.asarray(each, float)).any() for each in values):
        ax.text(0.5, 0.5, "no finite score", transform=ax.transAxes, ha="center", color=GREY)


def scale(values: Iterable[ArrayLike | None], possible: Range = ANY) -> Range:
    """The limits of an axis that holds all these values, for the panels that are to be compared.

    It ends where the scores do. It spans a tenth at least, or it would make the least change look large.
    """
    known = np.concatenate([[math.nan], *(_finite(each).ravel() for each in values)])
    known = known[~np.isnan(known)].clip(*possible)
    least, most = (known.min(), known.max()) if known.size else np.clip([0, 1], *possible)
    span = max(1.1 * (most - least), _LEAST_SPAN)
    low = max(min((least + most - span) / 2, possible[1] - span), possible[0])
    return float(low), float(min(low + span, possible[1]))


def heights(lines: Iterable[Curve]) -> list[ArrayLike | None]:
    return [values for line in lines for values in (line.y, line.low, line.high)]


def _levels(ax: "Axes", levels: Sequence[tuple[Style, float]], limits: Range) -> None:
    for style, level in levels:
        if limits[0] <= level <= limits[1]:
            ax.axhline(level, **style._asdict(), linewidth=1.1)


def _unclip(ax: "Axes") -> None:
    """A score at the very end of its axis is drawn whole."""
    for line in ax.lines:
        line.set(clip_on=False, in_layout=False)


def curves(
    ax: "Axes", lines: Sequence[Curve], x: str, y: str, limits: Range, levels: Sequence[tuple[Style, float]] = ()
) -> None:
    """Intervals are cut to the `limits` of the vertical axis. `levels` are horizontal lines."""
    _levels(ax, levels, limits)
    for line in lines:
        means, above = _finite(line.y), 2 if line.style.marker else 3  # a control stays visible
        ax.plot(
            line.x, means, **line.style._asdict(), markevery=math.ceil(len(means) / _MOST_MARKERS) or 1, zorder=above
        )
        if line.low is not None:
            low, high = (_finite(end).clip(*limits) for end in (line.low, line.high))
            if len(means) > 2:
                ax.fill_between(line.x, low, high, color=line.style.color, alpha=0.13, linewidth=0)
            else:
                ax.vlines(line.x, low, high, color=line.style.color, alpha=0.5, linewidth=1.2)
    _say_if_empty(ax, [line.y for line in lines])
    ax.locator_params(nbins=6, steps=_STEPS)
    ax.locator_params(axis="x", integer=True)  # unless that leaves too few ticks
    ax.set(xlabel=x, ylabel=_short(y), ylim=limits)
    _unclip(ax)


def tolerances(ax: "Axes", lines: Sequence[Curve], limits: Range) -> None:
    """The tight tolerances matter most, so an axis that spans powers of ten is logarithmic beyond the least."""
    curves(ax, lines, "tolerance asked for", "accuracy", limits)
    tried = np.asarray(lines[0].x)
    least = tried[tried > 0].min(initial=math.inf)
    if len(tried) > 3 and tried.max() >= 10 * least:
        ax.set_xscale("symlog", linthresh=least, linscale=0.3)
        ticks = tried[:: math.ceil(len(tried) / 7)]
        ax.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
        ax.minorticks_off()
        ax.set_xlim(tried.min() - 0.2 * least, 1.15 * tried.max())


def dots(title: str, marks: Sequence[Mark], x: str, limits: Range, level: tuple[Style, float]) -> list[Panel]:
    """A row for each mark, under its label, and a vertical line at `level`. Many take several panels."""
    draw = partial(_dots, x=x, limits=limits, level=level)
    n_panels = math.ceil(len(marks) / MOST_DOTS)
    size = math.ceil(len(marks) / n_panels)
    return [
        Panel(
            title + (f" ({at + 1} of {n_panels})" if n_panels > 1 else ""),
            partial(draw, marks=marks[at * size : (at + 1) * size]),
            0.75 + 0.33 * size,
        )
        for at in range(n_panels)
    ]


def _dots(ax: "Axes", marks: Sequence[Mark], x: str, limits: Range, level: tuple[Style, float]) -> None:
    if math.isfinite(level[1]):
        ax.axvline(level[1], **level[0]._asdict(), linewidth=1.1)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
    for at, mark in enumerate(marks):
        value = wording.UNDEFINED if math.isnan(mark.mean) else wording.number(mark.mean)
        text = f"{_short(mark.label)}: {value}"
        ax.text(0.01, at - 0.26, text, transform=ax.get_yaxis_transform(), size=8, bbox=backing, in_layout=False)
        ax.plot(_finite([mark.low, mark.high]).clip(*limits), [at, at], color=mark.style.color, alpha=0.6)
        ax.plot(_finite([mark.mean]), [at], mark.style.marker or "o", color=mark.style.color, markersize=5)
    ax.locator_params(axis="x", nbins=6, steps=_STEPS)
    ax.set(xlabel=_short(x), xlim=limits, yticks=[], ylim=(len(marks) - 0.6, -0.75))
    _unclip(ax)
    ax.spines.left.set_visible(False)


def moves(
    ax: "Axes", lines: Sequence[Curve], x: str, y: str, xlim: Range, ylim: Range, levels: Sequence[tuple[Style, float]]
) -> None:
    """Each line goes from a hollow point to a filled one."""
    _levels(ax, levels, ylim)
    for line in lines:
        across, up, (colour, marker, _) = _finite(line.x), _finite(line.y), line.style
        ax.plot(across, up, color=colour, linewidth=1, alpha=0.6, marker=marker, markevery=[0], mfc="white", ms=7)
        ax.plot(across[1:], up[1:], marker, color=colour, markersize=6)
    _say_if_empty(ax, [np.add(_finite(line.x), _finite(line.y)) for line in lines])
    ax.locator_params(nbins=6, steps=_STEPS)
    ax.set(xlabel=x, ylabel=_short(y), xlim=xlim, ylim=ylim)
    _unclip(ax)


def shares(
    ax: "Axes",
    counts: np.ndarray,
    overall: np.ndarray,
    colours: Sequence[str],
    names: Sequence[int],
    marked: int | None,
) -> None:
    """`counts` has a row for each of the clusters' `names` and a column for each group. An empty one leaves a gap."""
    parts = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
    tops, places = parts.cumsum(axis=1), np.arange(len(counts))
    edges = (places[:, None] + [-0.42, 0.42, np.nan]).ravel()  # one shape for all of a group's bars is quick to draw
    for top, part, colour in zip(tops.T, parts.T, colours, strict=True):
        ax.fill_between(edges, np.repeat(top - part, 3), np.repeat(top, 3), color=colour, linewidth=0)
    for level in 100 * overall.cumsum()[:-1]:
        ax.axhline(level, color=BLACK, linestyle="--", linewidth=1)
    ax.grid(False)
    ax.set(xlabel="cluster", ylabel="share of the cluster (%)", ylim=(0, 100))
    step, first = math.ceil(len(places) / 12), 0
    if marked is not None and marked in names:
        at = list(names).index(marked)
        first = at % step
        ax.bar(at, 100, 0.92, fill=False, edgecolor=BLACK, linewidth=2.2, clip_on=False, zorder=4)
    ax.set_xticks(places[first::step].tolist(), list(map(str, names[first::step])))


def people(ax: "Axes", everyone: np.ndarray, marked: Sequence[tuple[Style, np.ndarray]]) -> None:
    """Points have the shape (n, 2). They are drawn as pixels, so the file holds no coordinates."""
    size = 3.2 if len(everyone) > 1000 else 5
    ax.plot(*everyone.T, "o", color="#cfd3d9", markersize=size - 1.5, mew=0, rasterized=True)
    size = 7 if sum(len(points) for _, points in marked) <= _FEW_POINTS else size
    for style, points in marked:
        ax.plot(*points.T, style.marker, color=style.color, markersize=size, mew=0, alpha=0.8, rasterized=True)
    ax.set(xlabel="first principal component", ylabel="second principal component", xticks=[], yticks=[])
