"""Whether what stands beside a column's figures is a unit, as in "25 h", or part of a code, as in "PT54368"."""

import re
import unicodedata

import numpy as np
import pyarrow.compute as pc

from rfc.datasets.cells.column import Column
from rfc.datasets.cells.names import named_as_amount
from rfc.datasets.cells.text import contains

# Shorter ones, such as RM, SR and R, begin codes as often as amounts.
_CURRENCIES = re.compile(
    "usd|eur|gbp|chf|jpy|cny|rmb|inr|cad|aud|nzd|sek|nok|dkk|isk|pln|czk|huf|ron|bgn|rub|uah|try|brl|mxn|ars|clp|cop"
    "|zar|ngn|kes|egp|aed|sar|ils|sgd|hkd|twd|krw|myr|idr|thb|php|vnd|pkr|euro|dollar|kr|zł|kč|lei|rs|rp|s/|円|元|원"
    "|руб"  # noqa: RUF001
)
_SIGNS = {"usd": "$", "us$": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "jpy": "¥", "円": "¥", "inr": "₹"}
_MULTIPLE = re.compile(r"(k|t|m|mm|mn|mio|b|bn|tsd|thousand|million|billion|lakh|crore|万)(eur|usd)?")
_FEW = 10  # so many values with one word, as in "Tier 1" to "Tier 4", are categories


def usual_name(unit: str) -> str:
    return _SIGNS.get(unit, unit)


def is_currency(unit: str) -> bool:
    """Unlike any other unit, it is often left off some cells. That of "$1.2m" is none."""
    signed = bool(unit) and _is_sign(unit[-1]) and len(unit) <= 3 and not is_multiple(unit)
    return signed or bool(_CURRENCIES.fullmatch(unit))


def is_multiple(unit: str) -> bool:
    return bool(_MULTIPLE.fullmatch("".join(letter for letter in unit if not _is_sign(letter))))


def _is_sign(letter: str) -> bool:
    return unicodedata.category(letter) == "Sc"


def is_unit(unit: str, column: Column, having: np.ndarray) -> bool:
    """`having` marks the column's values that have it."""
    if any(_is_sign(letter) or letter == "%" for letter in unit):
        return True
    figures = column.figures.text.filter(having)
    dresses = [column.figures.dresses[place] for place in np.unique(column.figures.dress[having])]
    spaced = all(each.spaced for each in dresses)
    many = len(figures) > _FEW
    formatted = contains(figures, r"\d[.,' ]\d\d").any()
    if not any(each.front for each in dresses):
        lower_case = contains(column.written.filter(having), "[a-z]").all()  # unlike house 12A
        wordy = spaced or lower_case or len(unit.encode()) > 1
        return bool(formatted or (many and wordy) or (is_currency(unit) and contains(figures, "...").any()))
    if contains(figures, r"\d[.,' ]\d{3}[.,]\d\d$").any():
        return True
    if len(unit) > 3 or contains(figures, r"^0\d").any():
        return False
    if named_as_amount(column.name):
        return bool(formatted or many)
    if not is_currency(unit):
        return bool(contains(figures, r"\d[,' ]\d{3}").any() or (many and contains(figures, r"[.,]\d\d$").all()))
    lengths = pc.count_distinct(pc.binary_length(figures)).as_py()
    return bool(formatted or (spaced and contains(figures, "...").any()) or (many and lengths > 1))
