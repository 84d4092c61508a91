"""Telling people's rows from the other lines of a table: its header, a survey's questions, totals and notes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from rfc.datasets.cells.column import MISSING
from rfc.datasets.cells.times import DATE, DURATION
from rfc.datasets.reading.grid import Row
from rfc.datasets.table import fold

_FIGURE = re.compile(rf"[^\w]*\d[\d\s.,']*(?:e[+-]?\d+)?[^\w]*|{DATE}|{DURATION}")
_SUMMARY = re.compile(r"(.* )?(sub-?)?totals?( .*)?:?|(sum|average|avg|mean|median|all|overall):?")
_ASKING = ("?", "response", "(please specify)")
_PROSE = re.compile(r": |:$|^[*#({\[\N{COPYRIGHT SIGN}]|^[-=_]{3}|^\d[.)] |^(notes?|sources?|end of)\b")


def is_figure(folded: str) -> bool:
    """Whether the text looks like a number, a date or a duration."""
    return len(folded) < 100 and bool(_FIGURE.fullmatch(folded))


class Tally(NamedTuple):
    """A row's `words` and `figures` in columns of figures, and its `new` and `known` values in the others."""

    words: int
    figures: int
    new: int
    known: int

    @property
    def fitting(self) -> int:
        return self.figures + self.known


class Sample:
    """What the columns hold in some rows, to compare another row with. Case and spacing never count."""

    def __init__(self, rows: Iterable[Row], missing: Iterable[object] | None = None) -> None:
        self._missing = {*MISSING, "-", ".", *(fold(str(mark)) for mark in missing or ())}
        self._values = defaultdict[int, Counter[str]](Counter)
        for (column, cell), count in Counter(chain.from_iterable(row.items() for row in rows)).items():
            folded = fold(cell)
            if folded not in self._missing:
                self._values[column][folded] += count
        self._figures = {column for column, values in self._values.items() if _mostly_figures(values)}

    def _stated(self, row: Row) -> Row:
        folded = {column: fold(cell) for column, cell in row.items()}
        return {column: cell for column, cell in folded.items() if cell not in self._missing}

    def _is_category(self, column: int) -> bool:
        values = self._values[column]
        return column not in self._figures and 0 < 2 * len(values) <= values.total()

    def _most_words(self, column: int) -> int:
        return max((len(value.split()) for value in self._values[column]), default=0)

    def tally(self, row: Row) -> Tally:
        words = figures = new = known = 0
        for column, cell in self._stated(row).items():
            if column in self._figures:
                figures += is_figure(cell)
                words += not is_figure(cell)
            elif cell in self._values[column]:
                known += 1
            else:
                new += self._is_category(column)
        return Tally(words, figures, new, known)

    def is_header(self, row: Row) -> bool | None:
        """Whether it differs in kind from the rows, or None if that cannot be told."""
        words, figures, new, known = self.tally(row)
        if words:  # columns may be named by years, and a first row of data may have one bad cell
            return not known or words + new > figures + known
        names = list(row.values())  # pandas names unnamed columns 0, 1, 2 and so on
        if (len(names) > 2 and names == list(map(str, range(len(names))))) or (figures and new and not known):
            return None
        return not (figures or known)

    def is_questions(self, row: Row) -> bool:
        """Whether a line under the header describes the columns, as a survey's questions or a line of units do."""
        if all(re.fullmatch(r"[-=\s]+", cell) for cell in row.values()):  # a rule, or units that none has
            return True
        if len(row) > 2 and [fold(cell).strip("()") for cell in row.values()] == [str(at + 1) for at in row]:
            return self.tally(row).new + self.tally(row).words > 0  # the columns' numbers
        # Above a box to tick, the line has the column's only answer.
        row = {column: cell for column, cell in row.items() if list(self._values[column]) != [fold(cell)]}
        words, figures, new, known = self.tally(row)
        if len(row) == 1:  # it may be a person who gave nothing but a group
            return any(cell.endswith(_ASKING) for cell in self._stated(row).values()) and not known
        asked = sum(self._is_question(column, cell) for column, cell in self._stated(row).items())
        if not asked and words < max(len(self._figures), 1):
            new = 0  # a person may be alone in a group or two
        return words + asked + new >= 2 + 3 * (figures + known)

    def _is_question(self, column: int, cell: str) -> bool:
        if cell in self._values[column] or not self._values[column]:
            return False
        return cell.endswith(_ASKING) or self._is_prose(column, cell)

    def _is_prose(self, column: int, cell: str) -> bool:
        """It has the punctuation of a remark, or more words than a value, as the column's values do not."""
        marked = bool(_PROSE.search(cell)) and not any(map(_PROSE.search, self._values[column]))
        return marked or len(cell.split()) > max(self._most_words(column) + 1, 4)

    def is_summary(self, row: Row, width: int) -> bool:
        """Whether it has a word such as "Total" that no row has in the same column.

        Any other such word could be somebody's name or rating, so it must come first, in a row that is unlike the rest.
        """
        for place, (column, cell) in enumerate(self._stated(row).items()):
            if cell in self._values[column]:
                continue
            if cell.removesuffix(":") in ("total", "totals", "grand total"):
                return True
            if not place and _SUMMARY.fullmatch(cell):
                return len(row) < width or self._is_unlike(row)
        return False

    def _is_unlike(self, row: Row) -> bool:
        """It has a new value among a few categories, or a number far above all others."""
        return self.tally(row).new > 0 or any(
            _size(cell) > 2 * max(map(_size, self._values[column])) > 0
            for column, cell in row.items()
            if column in self._figures
        )

    def is_note(self, row: Row, width: int, groups: Collection[int], apart: bool) -> bool:
        """Whether a line below the table is a remark. `apart` says that it is set off, as by a blank line."""
        column, cell = next(iter(row.items()))
        cell = fold(cell)
        words, figures, _, known = self.tally(row)
        if known or (len(row) >= width and not words):
            return False
        if self._is_prose(column, cell):
            return True
        if len(row) > 1:  # a sentence that its commas have split
            return words > 0 and not figures and len(cell.split()) > max(self._most_words(column), 1)
        if column in groups:
            return apart and not figures
        return apart or not self._values[column] or (width > 2 and not is_figure(cell))


def _mostly_figures(values: Counter[str]) -> bool:
    return sum(count for value, count in values.items() if is_figure(value)) > 0.8 * values.total()


def _size(cell: str) -> float:
    return abs(float(cell)) if re.fullmatch(r"[+-]?\d+\.?\d*", cell) else 0
