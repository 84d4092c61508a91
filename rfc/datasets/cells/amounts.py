"""A column as numbers in one unit."""

import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from rfc._util.errors import InputError
from rfc.datasets.cells import units
from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.figures import OTHER_MARK, Mark
from rfc.datasets.cells.text import contains
from rfc.datasets.table import listing

# Among words, some of these are real values.
_NO_NUMBER = r"none|--?|—|\.|#div/0!|#value!|#ref!|#num!|#name\?|#null!"
_ENOUGH = 10  # rows, to show a writer's habit


class WordsAmongNumbers(InputError):
    """`columns` are mostly numbers. `words` are their other values."""

    def __init__(self, message: str, columns: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns, self.words = columns, words


class Amounts:
    """If numbers are `expected`, whatever stands beside most figures is their unit.

    Attributes
    ----------
    unit
        Such as "$", "kg" or "%", or empty.
    stated
        Marks the rows that are no gaps.
    words
        Marks those that are no number in that unit.
    marks
        The decimal marks that read the numbers. There are two if the column has only the likes of 950 and 1.234.
    """

    def __init__(self, column: TableColumn, expected: bool = False) -> None:
        self.column = column
        self.unit = ""
        self.stated = column.present
        self.words = self._zeros = np.zeros_like(column.present)
        self.marks: list[Mark] = list(OTHER_MARK)
        self._numbers: dict[Mark, np.ndarray] = {}
        if not column.is_typed_number:
            self._look_at_text(expected)

    def _look_at_text(self, expected: bool) -> None:
        column, figures = self.column, self.column.figures
        self.unit = units.unit_of(column, expected)
        in_unit = figures.in_unit(self.unit)
        self._zeros = self._dashes_for_zero(in_unit)
        if self.unit:  # a bare 0.12 beside 12%, or 950 beside 1.2k, may be on either scale
            may_be_bare = units.is_currency(self.unit) | figures.text.like("0([.,]0*)?") | (column.typed == 0)
            in_unit |= figures.in_unit("") & may_be_bare
        self.stated = column.present & (self._zeros | ~column.keys.like(_NO_NUMBER))
        typed = ~np.isnan(column.typed)
        fits = {mark: (((each | typed) & in_unit) | self._zeros) & self.stated for mark, each in figures.fits.items()}
        rows = {mark: np.count_nonzero(each) for mark, each in fits.items()}
        self.marks = [mark for mark in rows if rows[mark] == max(rows.values())]
        self.words = self.stated & ~fits[self.marks[0]]

    def _dashes_for_zero(self, in_unit: np.ndarray) -> np.ndarray:
        """The accounting format writes 0 as a dash, with the currency, or padded to the place of the decimals."""
        column, figures = self.column, self.column.figures.text
        zeros = column.keys.like("-")
        if zeros.any():
            grouped = figures.having(r"\d[.,' ]\d{3}(?:$|\D)").any()
            zeros[zeros] = contains(column.spellings(zeros), r"\s$" if grouped else r"\s\s$")
        if self.unit:
            zeros |= in_unit & figures.like("-")
        return zeros

    @cached_property
    def are_numbers(self) -> bool:
        return bool(self.stated.any() and not self.words.any())

    @property
    def are_mostly_numbers(self) -> bool:
        """By its rows, or by its different values. Numbers in another unit, or with the other decimal mark, count."""
        column, figures = self.column, self.column.figures
        numeric = figures.fits["."] | figures.fits[","]
        if not self.unit:
            numeric &= figures.in_unit("")
        numeric = (numeric | ~np.isnan(column.typed) | self._zeros) & self.stated
        if 2 * np.count_nonzero(numeric) > np.count_nonzero(self.stated):
            return True
        values = column.distinct.rows
        return bool(numeric[values].sum() > max(5, self.stated[values].sum() / 2))

    @property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.read(self.marks[0])) if self.are_numbers else ~self.stated

    def words_among_numbers(self) -> WordsAmongNumbers:
        column = self.column
        words = column.spellings(self.words).unique().to_pylist()
        others = f" (others are in {self.unit!r})" if self.unit else ""
        return WordsAmongNumbers(column.quote(self.words) + others, [column.name], words)

    @cached_property
    def signs(self) -> list[Mark]:
        """Which of the point and the comma occur."""
        if self.column.is_typed_number:
            return []
        return [mark for mark in OTHER_MARK if (self.column.figures.having(mark) & self.stated).any()]

    @property
    def in_doubt(self) -> bool:
        return len(self.marks) > 1 and bool(self.signs)

    def decimal(self, said: Mark | None, usual: Mark | None) -> Mark:
        """The column's own, or else the one that the user `said`, or else the `usual` one for the kind of file."""
        if not self.in_doubt:
            return self.marks[0]
        if said:
            return said
        column = self.column
        marked = column.figures.having(".,") & self.stated
        # Who writes 950 and not 950.000 does not write all else with three decimals. So 1.250 is then no decimal.
        whole = self.stated & column.figures.text.like(r"-?1\d*")
        unlikely = usual in self.signs and whole.any() and marked.sum() >= _ENOUGH
        if usual and len(self.signs) == 1 and not unlikely:
            return usual
        raise InputError(
            f"{column.quote(marked)}, which could have a decimal mark or a thousands separator; "
            "say --decimal . or --decimal ,"
        )

    def read(self, decimal: Mark) -> np.ndarray:
        """A float for each row, and NaN in the gaps."""
        if decimal not in self._numbers:
            column = self.column
            numbers = column.typed.copy() if column.is_typed_number else column.figures.read(decimal)
            np.copyto(numbers, column.typed, where=~np.isnan(column.typed))
            numbers[self._zeros] = 0
            numbers[~self.stated] = np.nan
            for gap in column.missing_numbers:
                numbers[numbers == gap] = np.nan
            self._numbers[decimal] = numbers
        return self._numbers[decimal]


def usual_mark(of_file: str | None, columns: Iterable[Amounts]) -> Mark | None:
    """The decimal mark that is usual in this kind of file, unless a column shows that this one is different.

    So one column never decides how another is read. At most, the user is asked.
    """
    commas = any(each.marks == [","] and each.are_numbers and not are_choices(each.column) for each in columns)
    return "." if of_file == "." and not commas else None


def are_choices(column: TableColumn) -> bool:
    """Whether it lists the answers that each person ticked, as in 1, "1,3" and "2,3,5"."""
    listed = column.keys.like(r"1\d?(, ?1\d?)+")
    if not listed.any() or not (listed | column.keys.like(r"1\d?") | ~np.isnan(column.typed))[column.present].all():
        return False
    lists = [[int(part) for part in key.split(",")] for key in column.keys.array.filter(listed).unique().to_pylist()]
    rising = all(each == sorted(set(each)) for each in lists)
    return any(len(each) > 2 for each in lists) or (rising and {each[1] for each in lists} != {5})  # unlike 1,5 and 2,5


def refusal(found: Sequence[WordsAmongNumbers], columns: Iterable[TableColumn], may_be_left: bool) -> WordsAmongNumbers:
    """One message for all such columns, with options that can be typed as they stand."""
    names = [each.columns[0] for each in found]
    words = {word for each in found for word in each.words}
    ways = ["correct the cells"]
    if len(words) <= 3:  # the option replaces the usual marks, so those in use are repeated
        gaps = (column.spellings(~column.present).unique() for column in columns if not column.present.all())
        marks = {mark.strip() for each in gaps for mark in each.to_pylist()} | words
        ways.append(f"make them gaps with {_options('--missing', sorted(marks - {''}))}")
    if may_be_left:
        ways += [f"read codes as categories with {_options('--categorical', names)}", "leave them out with --drop"]
    message = f"{', and '.join(map(str, found))} among numbers; {', or '.join(ways)}"
    return WordsAmongNumbers(message, names, sorted(words))


def _options(flag: str, values: Sequence[str]) -> str:
    return " ".join(f"{flag} {shlex.quote(listing([value]))}" for value in values)
