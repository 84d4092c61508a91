"""Panels and charts as images. This is the only module that imports matplotlib."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rfc.report.blocks import Chart, Panel

_MARGINS = {"left": 0.66, "right": 0.12, "bottom": 0.46, "top": 0.08}
_FALLBACKS = re.compile(r"Noto Sans( CJK \w+| Arabic| Devanagari| Thai)?|WenQuanYi .*|Arial Unicode MS|Microsoft YaHei")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a9099",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceef1",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # the browser has the fonts for every script
    "svg.hashsalt": "rfc",
    "pdf.fonttype": 42,
}


@contextmanager
def _styled(**more: Any) -> Iterator[list[warnings.WarningMessage]]:
    """Whatever the user's own settings are, and without changing them. It collects matplotlib's warnings."""
    with style.context(["default", _STYLE | more]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield caught


def svg(panel: Panel, wide: float) -> str:
    """The page lays out panels, titles and legends itself. Fixed margins save drawing each panel twice."""
    with _styled():
        figure = Figure((wide, panel.height))
        ax = figure.add_subplot()
        panel.draw(ax)
        left, right, bottom, top = _MARGINS.values()
        if not ax.spines.left.get_visible() or not len(ax.get_yticks()):
            left = 0.26 if ax.get_ylabel() else right
        figure.subplots_adjust(left / wide, bottom / panel.height, 1 - right / wide, 1 - top / panel.height)
        out = io.StringIO()
        figure.savefig(out, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    text = out.getvalue()
    text = re.sub(r"\n\s*", " ", text[text.index("<svg") :])
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)  # which XML forbids


def figure(chart: Chart) -> Figure:
    """The whole chart, with its titles and legend. The caption is left to the paper."""
    across = chart.across
    rows = [chart.panels[at : at + across] for at in range(0, len(chart.panels), across)]
    heights = [max(panel.height for panel in row) + 0.35 for row in rows]
    labels = [textwrap.fill(label, 48, max_lines=3) for label, _ in chart.legend]
    columns = max(1, int(across * chart.width / (0.7 + 0.075 * min(48, max(map(len, labels), default=0)))))
    below = 0.22 * -(-sum(label.count("\n") + 1 for label in labels) // columns)
    with _styled(**{"font.family": _fonts()}):
        whole = Figure((across * chart.width, sum(heights) + below), layout="constrained")
        grid = whole.add_gridspec(len(rows), across, height_ratios=heights)
        for at, panel in enumerate(chart.panels):
            ax = whole.add_subplot(grid[divmod(at, across)])
            panel.draw(ax)
            ax.set_title(textwrap.fill(panel.title, int(12 * chart.width), max_lines=4))
        if labels:
            handles = [Line2D([], [], **look._asdict()) for _, look in chart.legend]
            # Labels are set afterwards, because some versions drop those that start with an underscore.
            legend = whole.legend(
                handles, ["-"] * len(labels), loc="outside lower center", ncols=columns, frameon=False
            )
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)
    return whole


def image(chart: Chart, kind: str) -> bytes:
    """`kind` is png or pdf."""
    with _styled(**{"font.family": _fonts()}) as caught:
        out = io.BytesIO()
        figure(chart).savefig(out, format=kind, dpi=200, metadata={"CreationDate": None})
    if any("missing from" in str(each.message) for each in caught):
        warnings.warn("some names show as boxes in exported figures; install Noto Sans for their script", stacklevel=2)
    return out.getvalue()


@cache
def _fonts() -> list[str]:
    """matplotlib's own font, and then those on this machine that cover more scripts."""
    return ["DejaVu Sans", *sorted(filter(_FALLBACKS.fullmatch, font_manager.get_font_names()))]
