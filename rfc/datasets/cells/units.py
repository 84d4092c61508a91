"""Whether what stands beside a column's figures is a unit, as in "25 h", or part of a code, as in "PT54368"."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.names import named_as_amount
from rfc.datasets.cells.text import contains

# Shorter ones, such as RM, SR and R, begin codes as often as amounts.
_CURRENCIES = re.compile(
    "usd|eur|gbp|chf|jpy|cny|rmb|inr|cad|aud|nzd|sek|nok|dkk|isk|pln|czk|huf|ron|bgn|rub|uah|try|brl|mxn|ars|clp|cop"
    "|zar|ngn|kes|egp|aed|sar|ils|sgd|hkd|twd|krw|myr|idr|thb|php|vnd|pkr|euro|dollar|kr|zł|kč|lei|rs|rp|s/|円|元|원"
    "|руб"  # noqa: RUF001
)
_MULTIPLE = re.compile(r"(k|t|m|mm|mn|mio|b|bn|tsd|thousand|million|billion|lakh|crore|万)(eur|usd)?")
_FEW = 10  # so many values with one word, as in "Tier 1" to "Tier 4", are categories


def is_currency(unit: str) -> bool:
    """Unlike any other unit, it is often left off some cells. That of "$1.2m" is none."""
    signed = bool(unit) and _is_sign(unit[-1]) and len(unit) <= 3 and not is_multiple(unit)
    return signed or bool(_CURRENCIES.fullmatch(unit))


def is_multiple(unit: str) -> bool:
    return bool(_MULTIPLE.fullmatch("".join(letter for letter in unit if not _is_sign(letter))))


def _is_sign(letter: str) -> bool:
    return unicodedata.category(letter) == "Sc"


def unit_of(column: TableColumn, expected: bool) -> str:
    """The commonest thing beside its figures, if that is a unit. Where numbers are `expected`, what most have is."""
    figures = column.figures
    if not any(each.unit for each in figures.dresses):
        return ""
    rows = Counter[str]()
    for dress, count in zip(figures.dresses, np.bincount(figures.dress[column.present]), strict=False):
        if dress.unit and count:
            rows[dress.unit] += count
    unit = max(sorted(rows), key=rows.__getitem__, default="")
    if expected and 2 * rows[unit] > np.count_nonzero(column.present):
        return unit
    if not unit or any(_is_sign(letter) or letter == "%" for letter in unit):
        return unit
    return unit if _is_unit(unit, column) else ""


def _is_unit(unit: str, column: TableColumn) -> bool:
    """A word's letters do not tell, so it goes by how the figures are written, and by the column's name."""
    rows = column.figures.in_unit(unit) & column.present
    figures = column.figures.text.array.filter(rows).unique()
    dresses = [column.figures.dresses[place] for place in np.unique(column.figures.dress[rows])]
    spaced = all(each.spaced for each in dresses)
    many = len(figures) > _FEW
    formatted = contains(figures, r"\d[.,' ]\d\d").any()
    long = contains(figures, "...").any()
    one_length = pc.count_distinct(pc.binary_length(figures)).as_py() == 1
    if not any(each.front for each in dresses):
        lower_case = contains(column.spellings(rows), "[a-z]").all()
        if formatted:
            return True
        if not (spaced or lower_case) and (len(unit.encode()) == 1 or (long and one_length)):  # 12A or 54368PT
            return False
        throughout = spaced and lower_case and len(figures) > 2 and rows[column.present].all()
        return bool(many or throughout or (is_currency(unit) and long))
    if contains(figures, r"\d[.,' ]\d{3}[.,]\d\d$").any():
        return True
    if len(unit) > 3 or contains(figures, r"^0\d").any():
        return False
    varied = many and not one_length
    if named_as_amount(column.name):
        return bool(formatted or varied or (many and is_currency(unit)))
    if not is_currency(unit):
        return bool(contains(figures, r"\d[,' ]\d{3}").any() or (many and contains(figures, r"[.,]\d\d$").all()))
    initials = len(unit) < 3 and not (spaced or contains(column.spellings(rows), "[a-z.]").any())  # as in KR1726
    return bool(formatted or (spaced and long) or (varied and not initials))
