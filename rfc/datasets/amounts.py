"""Numbers as people write them: with separators, units, and brackets for a minus."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rfc.datasets.shapes import shapes_of, with_digits
from rfc.datasets.text import as_floats, contains, distinct, matches, replaced

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS = {".": ",", ",": "."}
_BARE = rf"[-+()\d.,{_SPACERS}]*"
_SIGN = re.compile(r"[^\w/°.]")  # in a unit, that of a currency or a percentage
_FEW = 10  # so many values with one word, as in "Tier 1" to "Tier 4", are categories


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"


def _parts_pattern(letters: str, signs: str) -> str:
    unit = rf"[{letters}]{{0,3}}[{signs}]|%|[{letters}/°][{letters}/°.]{{0,7}}"
    return (
        rf"^(?P<open>[-+( ]*)(?P<before>{unit}|)(?P<space> ?)(?P<figure>[-+( ]*[0-9.,][0-9.,{_SPACERS}]*?\)?|-)"
        rf" ?(?P<after>(?:{unit})[23]?|)(?P<close>[-)]?)$"
    )


# The letters of all scripts take far longer to compile than most columns take to match.
_PARTS, _LATIN_PARTS = _parts_pattern(r"\pL", r"\p{Sc}"), _parts_pattern("A-Za-z", "$€£¥")
_PATTERNS = {decimal: _number_pattern(decimal, thousands) for decimal, thousands in _THOUSANDS.items()}


class Amounts:
    """A column's distinct values, as `written` and as lower-case `keys`, read as numbers in one unit.

    The patterns tell only a figure's first digit from another, so they are tried on the values' shapes.
    """

    def __init__(self, written: pa.Array, keys: pa.Array, expected: bool = False) -> None:
        """If numbers are `expected`, a few values are enough to show their unit."""
        self._keys = keys
        self._shape, shapes = distinct(shapes_of(keys))
        shapes = replaced(shapes, "[\N{MINUS SIGN}\N{EN DASH}]", "-")
        figures, priced, with_unit = _without_unit(shapes, np.bincount(self._shape), 0 if expected else _FEW)
        self.with_unit = with_unit[self._shape]
        # The accounting format writes 0 as a dash, with the currency, or padded to the place of the decimals.
        self.zeros = matches(figures, "-")[self._shape]
        if self.zeros.any():
            grouped = contains(figures, rf"\d[.,{_SPACERS}]\d{{3}}(?:$|[^\pL\pN_])").any()
            dashes = written.filter(self.zeros).to_pylist()
            padded = np.array([dash[-1 if grouped else -2 :].isspace() for dash in dashes])
            self.zeros[self.zeros.copy()] = priced[self._shape[self.zeros]] | padded
        self._figures = replaced(figures, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
        # For each decimal mark, the values that it reads as numbers.
        self.fits = {mark: matches(self._figures, each)[self._shape] | self.zeros for mark, each in _PATTERNS.items()}

    @property
    def marked(self) -> np.ndarray:
        """The values that have a point or a comma."""
        return contains(self._figures, "[.,]")[self._shape]

    def read(self, which: np.ndarray, decimal: str) -> np.ndarray:
        """A float for each value, and NaN for all but `which`."""
        numbers, which = np.where(which, 0.0, np.nan), which & ~self.zeros
        plain = with_digits(self._figures.take(self._shape[which]), self._keys.filter(which))
        for mark, instead in [*((each, "") for each in _THOUSANDS[decimal] + _SPACERS), (",", ".")]:
            if pc.match_substring(self._figures, mark).true_count:
                plain = pc.replace_substring(plain, mark, instead)
        numbers[which] = as_floats(plain)
        return numbers


def _without_unit(shapes: pa.Array, counts: np.ndarray, few: int) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The shapes without the column's unit, those that had it, and those that have any if the column has one."""
    bare, (priced, with_unit) = matches(shapes, _BARE), np.zeros((2, len(shapes)), bool)
    some = np.flatnonzero(~bare)
    pattern = _PARTS if contains(shapes, "[^ -~€£¥]").any() else _LATIN_PARTS
    some = some[contains(shapes.take(some), pattern)] if some.size else some
    if not some.size:
        return shapes, priced, with_unit
    parts = pc.extract_regex(shapes.take(some), pattern)
    codes, units = distinct(_joined(parts, "before", "after"))
    sizes = np.bincount(codes, counts[some])
    unit = min(units.filter(sizes == sizes.max()).to_pylist())
    chosen = codes == units.index(unit).as_py()
    if _is_unit(unit, having := parts.filter(chosen), sizes.max() > few):
        with_unit[some] = True
        if _is_money(unit) or not contains(shapes, r"\d")[bare].any():  # unlike 950 and 1.2k
            priced[some] = chosen
            without = replaced(_joined(having, "open", "figure", "close"), r"([-+(]) +", r"\1")
            shapes = pc.replace_with_mask(shapes, priced, without)
    return shapes, priced, with_unit


def _joined(parts: pa.StructArray, *names: str) -> pa.Array:
    return pc.binary_join_element_wise(*map(parts.field, names), pa.scalar("", pa.large_string()))


def _is_unit(unit: str, having: pa.StructArray, many: bool) -> bool:
    """Or is it rather the first part of a code, as in "C0042" or "Store 12"?"""
    if _SIGN.search(unit):
        return True
    figures, trails = having.field("figure"), matches(having.field("before"), "").all()
    spaced = trails or matches(having.field("space"), " ").all()
    formatted = contains(figures, rf"\d[.,{_SPACERS}]\d\d").any()
    if _is_money(unit):
        return bool(formatted or many or (spaced and contains(figures, "...").any()))
    if trails:
        return bool(formatted or (many and len(unit.encode()) > 1))
    with_cents = contains(figures, rf"\d[.,{_SPACERS}]\d{{3}}[.,]\d\d").any()
    return bool(with_cents or (spaced and (formatted or (many and len(unit) == 1))))


@cache
def _is_money(unit: str) -> bool:
    """Or a percentage. Either is often left off some cells."""
    if _SIGN.search(unit):
        return True
    from price_parser import Price

    known = (Price.fromstring(f"{each} 1", currency_hint=each).currency for each in (unit, unit.upper(), unit.title()))
    word = unit.rstrip(".")
    return len(word) > 1 and any((each or "").rstrip(".").lower() == word for each in known)
