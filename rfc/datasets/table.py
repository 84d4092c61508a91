"""A table as it was read, before any column has a role."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.spec.values import listed

Params = Mapping[str, Mapping[str, object]]  # by the clusterer's name


@dataclass(eq=False)
class RawTable:
    """`frame` has unique text names, and is indexed by what messages call each row: its line, or its position."""

    name: str
    frame: pd.DataFrame
    row_word: str = "row"
    matrix: np.ndarray | None = None  # ready-made features, in place of the columns
    decimal: str | None = "."  # the likely decimal mark, where a number does not show it
    notice: list[str] = field(default_factory=list)
    index: str | None = None  # a first column with no name in the header, as pandas saves its row labels
    unread: Sequence[str] = ()  # an .npz file's arrays that nobody named
    given_names: Mapping[str, Hashable] = field(default_factory=dict)  # a frame's own, by the names that they have here
    # What a named data set or an .npz file brings along:
    group: Sequence[str] = ()
    label: str | None = None
    positive: str | None = None  # that label's favourable value
    categorical: Sequence[str] = ()
    n_clusters: int | None = None
    params: Params = field(default_factory=dict)

    def find(self, column: object) -> str:
        """The column that a user means, whatever its case and spacing."""
        wanted = str(column)
        if wanted in self.frame.columns:
            return wanted
        names = list(self.frame.columns)
        matches = [name for name in names if fold(wanted) in (fold(name), fold(name.rpartition("#")[0]))]
        if len(matches) == 1:
            return matches[0]
        if matches and fold(wanted):
            raise InputError(f"several columns are named {wanted!r}; say which of {listing(matches)}")
        close = get_close_matches(fold(wanted), [fold(name) for name in names], n=1)
        if close and not wanted.isdigit():
            hint = f"did you mean {next(name for name in names if fold(name) == close[0])!r}?"
        else:
            hint = f"its columns are {listing(names, 20)}"
        if self.row_word == "line" and (wanted.isdigit() or names[0] == "1"):
            hint += ". Columns are numbered only where there is no header: --header LINE or --header none says so"
        raise InputError(f"{self.name} has no column {wanted!r}; {hint}")

    def find_all(self, wanted: object) -> list[str]:
        """One name or several. A text that names no column may list several, with commas."""
        folded = {fold(name) for name in self.frame.columns}
        texts = [str(item) for item in listed(wanted) if item is not None]
        parts = [part for text in texts for part in ([text] if fold(text) in folded else text.split(","))]
        return list(dict.fromkeys(map(self.find, parts)))


def fold(text: str) -> str:
    return " ".join(text.split()).casefold()


def listing(names: Sequence[object], most: int = 12) -> str:
    """Users' names on one line, with nothing in them that a terminal would obey."""
    shown = [text if text.isprintable() else repr(text) for text in map(str, names[:most])]
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def unique_names(names: Iterable[object]) -> list[str]:
    """An empty name becomes the column's number, and repeated names become `name#1`, `name#2` and so on."""
    tidy = [" ".join(str(name).split()) or str(number) for number, name in enumerate(names, 1)]
    counts, seen, unique = Counter(tidy), Counter[str](), []
    for name in tidy:
        candidate = name
        while counts[name] > 1 and candidate in counts:
            seen[name] += 1
            candidate = f"{name}#{seen[name]}"
        unique.append(candidate)
    return unique
