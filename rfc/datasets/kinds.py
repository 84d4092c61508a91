"""Which columns hold dates, identifiers or codes. The order of the rows never matters, and a name alone is no proof."""

import re

import numpy as np

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t?ember|ober)?\.?"
_YEAR = r"(?:19|20)\d\d"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?\.?[ -]?{_MONTH}[ -]?\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_PERIOD = (
    rf"{_MONTH}[ /'-]*\d\d(?:\d\d)?|\d\d?(?:\d\d)?[ /-]{_MONTH}|(?:\d\d?[/-]|0\d\.|1[0-2]\.){_YEAR}|\d{{4}}[/-]\d\d?"
    rf"|{_YEAR}[ /-]?[qwm]\d\d?|[qwm]\d\d?[ /-]?{_YEAR}|(?:0[1-9]|1[0-2])/\d\d"
)
DATE = rf"(?:{_DAY})(?:[ t,].*)?|{_PERIOD}|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"

# A spreadsheet's days from 1927 to 2063, YYYYMM, YYYYMMDD, and seconds or finer from 1973 on.
_NUMERIC_DATES = [(1e4, 6e4), (190001, 210012), (19000101, 21001231), (1e8, np.inf)]
_ENDS_LIKE_ID = r"(aid|bid|valid|uid|acid|grid|lipid|olid|oid|humid|hybrid|rapid|ovid|\b.id)$"  # but is a word
_MOST_CODES = 50


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name.replace("#", " no")).lower().strip()


def are_dates(name: str, numbers: np.ndarray) -> bool:
    """Dates that were saved as bare numbers."""
    named = re.search(r"(?<!\bto )\b(date|datetime|timestamp)\b", _words(name))
    return bool(named) and any(low <= numbers.min() and numbers.max() <= high for low, high in _NUMERIC_DATES)


def named_as_code(name: str) -> bool:
    words = _words(name)
    glued = words.endswith("id") and not re.search(_ENDS_LIKE_ID, words)
    return glued or bool(re.search(r"(\b(id|uu?id|guid)|code)$|^id ", words))


def few_codes(distinct: int, n_rows: int) -> bool:
    return distinct <= min(_MOST_CODES, n_rows / 4)


def are_serial(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that stand for people or things: all different and close together, or too long to be quantities.

    A name such as `patient_nbr` makes do with less, because such numbers may repeat and have gaps.
    """
    if len(numbers) < 10 or (low := numbers.min()) < 0 or (np.floor(numbers) != numbers).any():
        return False
    high, words = numbers.max(), _words(name)
    one_length = len(f"{low:.0f}") == len(f"{high:.0f}")
    named = re.search(r"(\b(num|key|ref|serial)|(?<!i)no|nr|nbr|number)$|^(index|row|unnamed \d+)$", words)
    as_serial = bool(named) and not re.search(r"\b(total|count|of|avg|mean|max|min)\b", words)
    serial_if_distinct = len(numbers) - 1 <= high - low and (
        high - low < 1.1 * len(numbers) or (one_length and low >= 1e8)
    )
    if not (as_serial or serial_if_distinct):
        return False
    distinct = len(np.unique(numbers))
    if serial_if_distinct and distinct == len(numbers):
        return True
    return as_serial and distinct > 20 and (distinct > len(numbers) / 5 or (one_length and low >= 1e3))
