"""Numbers as people write them: with separators, units, and brackets for a minus."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from price_parser import Price

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS = {".": ",", ",": "."}
_UNIT = r"\pL{0,3}\p{Sc}|%|[\pL/°][\pL/°.]{0,7}"
_PARTS = (
    rf"^(?P<open>[-+( ]*)(?P<before>{_UNIT}|)(?P<space> ?)(?P<figure>[-+( ]*[\d.,][\d.,{_SPACERS}]*?\)?|-)"
    rf" ?(?P<after>(?:{_UNIT})[23]?|)(?P<close>[-)]?)$"
)
_BARE = rf"[-+()\d.,{_SPACERS}]*"
_SIGN = re.compile(r"[^\w/°.]")  # in a unit, that of a currency or a percentage
_FEW = 10  # so many values with one word, as in "Tier 1" to "Tier 4", are categories


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"


_PATTERNS = {decimal: _number_pattern(decimal, thousands) for decimal, thousands in _THOUSANDS.items()}


class Amounts:
    """A column's distinct values, as `written` and as lower-case `keys`, read as numbers in one unit."""

    def __init__(self, written: pd.Series, keys: pd.Series, expected: bool = False) -> None:
        """If numbers are `expected`, a few values are enough to show their unit."""
        keys = keys.str.replace("[\N{MINUS SIGN}\N{EN DASH}]", "-", regex=True)
        # Taking a value apart is slow, so it is done only for those that have both a figure and a unit.
        bare, text = keys.str.fullmatch(_BARE).to_numpy(), pa.array(keys)
        some = np.flatnonzero(np.asarray(pc.match_substring_regex(text, _PARTS)) & ~bare)
        figures, priced, self.with_unit = keys, np.zeros(len(keys), bool), np.zeros(len(keys), bool)
        if some.size:
            found = pc.extract_regex(text.take(some), _PARTS)
            parts = pd.DataFrame({each.name: pc.struct_field(found, each.name).to_pandas() for each in found.type})
            units = parts.before + parts.after
            if (unit := _unit_of(parts, units, 0 if expected else _FEW)) is not None:
                self.with_unit[some] = True
                if _is_money(unit) or not keys[bare].str.contains(r"\d").any():  # unlike 950 and 1.2k
                    priced[some], figures = units == unit, keys.copy()
                    without = (parts.open + parts.figure + parts.close).str.replace(r"([-+(]) +", r"\1", regex=True)
                    figures[priced] = without[units == unit].to_numpy()
        # The accounting format writes 0 as a dash, with the currency, or padded to the place of the decimals.
        grouped = figures.str.contains(rf"\d[.,{_SPACERS}]\d{{3}}\b").any()
        padded = written.astype("str").str.contains(r"\s$" if grouped else r"\s\s$")
        self.zeros = ((figures == "-") & (priced | padded)).to_numpy()
        self.figures = figures.mask(self.zeros, "0").str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)

    @cached_property
    def fits(self) -> dict[str, np.ndarray]:
        """For each decimal mark, the values that it reads as numbers."""
        return {mark: self.figures.str.fullmatch(pattern).to_numpy() for mark, pattern in _PATTERNS.items()}

    def read(self, which: np.ndarray, decimal: str) -> np.ndarray:
        plain = self.figures[which].str.replace(f"[{_THOUSANDS[decimal]}{_SPACERS}]", "", regex=True)
        return plain.str.replace(",", ".").astype(float).to_numpy()


def _unit_of(parts: pd.DataFrame, units: pd.Series, few: int) -> str | None:
    """The commonest unit, unless it is rather the first part of a code, as in "C0042" or "Store 12"."""
    unit = units.mode()[0]
    if _SIGN.search(unit):
        return unit
    having = parts[units == unit]
    spaced, many = (having.before == "").all() or (having.space == " ").all(), len(having) > few
    formatted = having.figure.str.contains(rf"\d[.,{_SPACERS}]\d\d").any()
    if _is_money(unit):
        return unit if formatted or many or (spaced and having.figure.str.len().max() > 2) else None
    if (having.before == "").all():
        return unit if formatted or (many and len(unit.encode()) > 1) else None
    with_cents = having.figure.str.contains(rf"\d[.,{_SPACERS}]\d{{3}}[.,]\d\d").any()
    return unit if with_cents or (spaced and (formatted or (many and len(unit) == 1))) else None


def _is_money(unit: str) -> bool:
    """Or a percentage. Either is often left off some cells."""
    known = (Price.fromstring(f"{each} 1", currency_hint=each).currency for each in (unit, unit.upper(), unit.title()))
    word = unit.rstrip(".")
    named = len(word) > 1 and any((each or "").rstrip(".").lower() == word for each in known)
    return named or bool(_SIGN.search(unit))
