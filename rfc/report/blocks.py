"""What a report is made of. All text here is plain, and each output format escapes it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = Mapping[str, Any]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
_MARKERS = "os^Dv"
GREY, BLACK = "#8a9099", "#22262b"
TONES = {
    **dict.fromkeys(
        ["vulnerable", "unfair without any liar", "unfair without any liar, and vulnerable", "broken", "leaks"], "bad"
    ),
    **dict.fromkeys(["inconclusive", "failed"], "open"),
    "unfair": "bad",
    "certified": "calm",
    **dict.fromkeys(["not broken", "no effect found", "no leakage found"], "calm"),
}


class Note(NamedTuple):
    text: str
    title: str = ""
    verdict: str = ""
    detail: str = ""

    @property
    def line(self) -> str:
        """A warning as one piece of text."""
        return " ".join(part for part in (f"{self.title}:" if self.title else "", self.text, self.detail) if part)


@dataclass(frozen=True)
class Conclusion:
    """A page's first screen, for a reader with no machine learning. `verdict` is one of the verdicts' words."""

    verdict: str
    headline: str
    reason: str
    step: str
    command: str = ""
    caution: str = ""


@dataclass(frozen=True)
class Notes:
    """The gravest come first, because a long list is folded and cut. `rest` says where to find what is cut."""

    items: Sequence[Note]
    caption: str = ""
    rest: str = ""
    title: str = ""


@dataclass(frozen=True)
class Facts:
    items: Mapping[str, str]
    title: str = ""


@dataclass(frozen=True)
class Code:
    caption: str
    text: str
    folded: bool = False


class Bold(str):
    """A cell that stands out."""


class Column(NamedTuple):
    header: str
    cell: Callable[[Row], str]
    numeric: bool = True
    names_row: bool = False  # such leading columns stay in view as the table scrolls; so does any first column


@dataclass(frozen=True, eq=False)
class Table:
    """`data` holds the unrounded numbers, and `columns` turn one of its rows into what people read."""

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    columns: Sequence[Column]
    folded: bool = False

    @classmethod
    def of_text(
        cls, headers: Sequence[str], rows: Iterable[Sequence[str]], title: str = "", caption: str = "", name: str = ""
    ) -> Self:
        """From cells that are written already. The first column names the rows, and the others hold numbers."""
        keys = [str(at) for at in range(len(headers))]
        columns = [Column(header, itemgetter(key), key != "0") for key, header in zip(keys, headers, strict=True)]
        return cls(name, title, caption, pd.DataFrame(list(rows), columns=keys), columns)

    @property
    def n_labels(self) -> int:
        """How many of the first columns say which row it is."""
        return 1 + len(list(takewhile(lambda column: column.names_row, self.columns[1:])))

    def cells(self, most: int | None = None) -> list[list[str]]:
        return [[column.cell(row) for column in self.columns] for row in self.data[:most].to_dict("records")]


class Style(NamedTuple):
    """A series' look, in matplotlib's terms."""

    color: str
    marker: str = ""
    linestyle: str = "-"


class Panel(NamedTuple):
    title: str
    draw: Callable[["Axes"], None]
    height: float = 2.7  # inches


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    panels: Sequence[Panel]
    legend: Sequence[tuple[str, Style]] = ()
    paired: bool = False  # each two panels belong side by side

    @property
    def across(self) -> int:
        """The panels in a row."""
        return 2 if self.paired or len(self.panels) == 4 else min(len(self.panels), 3)

    @property
    def width(self) -> float:
        """Of one panel, in inches."""
        return 3.7 if self.across == 3 else 5.0


@dataclass(frozen=True)
class Bars:
    """Labelled shares, against the band from `low` to `high` that is fair."""

    title: str
    caption: str
    shares: Sequence[tuple[str, float]]
    low: float
    high: float

    @property
    def scale(self) -> float:
        """The share at the right edge."""
        widest = max([self.high, *(share for _, share in self.shares)])
        return 1.1 * widest if 0 < 1.1 * widest < 1 else 1

    def is_fair(self, share: float) -> bool:
        return self.low - 1e-12 <= share <= self.high + 1e-12


@dataclass(frozen=True)
class Headcounts:
    """Bars for numbers of people. Each row has its label, its number, and that number as readers are to see it."""

    title: str
    caption: str
    rows: Sequence[tuple[str, int, str]]

    @property
    def scale(self) -> int:
        """The number at the right edge."""
        return max(1, *(number for _, number, _ in self.rows))


Block = str | Conclusion | Notes | Facts | Code | Table | Chart | Bars | Headcounts


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def styles(names: Iterable[str], linestyle: str = "-") -> dict[str, Style]:
    """Colours that colour-blind readers tell apart. With the markers, 40 series differ."""
    return {
        name: Style(_COLOURS[at % len(_COLOURS)], _MARKERS[at % len(_MARKERS)], linestyle)
        for at, name in enumerate(dict.fromkeys(names))
    }
