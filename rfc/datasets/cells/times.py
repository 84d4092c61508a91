"""A column as dates, or as lengths of time. Both are counted in days."""

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.datasets.cells.amounts import Amounts
from rfc.datasets.cells.column import TableColumn
from rfc.datasets.cells.names import named_as_amount, named_as_date, named_as_event
from rfc.datasets.cells.text import as_numpy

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
DATE = rf"(?:{_DAY})(?:[ t,].*)?|{_PERIOD}"
_CLOCK = r"\d+:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
DURATION = rf"-?\d+ days?,? \+?{_CLOCK}|-?{_CLOCK}"

_ONE_DAY = pd.Timedelta(days=1)
_SERIAL_ZERO = pd.Timestamp("1899-12-30", tz="UTC")  # a spreadsheet holds a date as the days since then
_SERIALS = (1e4, 6e4)  # 1927 to 2064
_RECENT_SERIALS = (36_526, 49_310)  # 2000 to 2034
# Those, YYYYMM, YYYYMMDD, and seconds or finer from 1973 on.
_NUMERIC_DATES = [_SERIALS, (190001, 210012), (19000101, 21001231), (1e8, np.inf)]


def are_times(amounts: Amounts) -> bool:
    """Whether most are written as dates or lengths of time. Of bare numbers, only the likes of 03.2021 can be."""
    column = amounts.column
    if not column.keys.having(r"\d").any():
        return False
    if amounts.are_numbers and not amounts.unit and not column.keys.like(r"[01]\d\.1\d{3}").any():
        return False
    return column.mostly(f"{DATE}|{DURATION}")


def are_dates(name: str, numbers: np.ndarray) -> bool:
    """Dates that were saved as bare numbers. Few other columns are whole, unrounded, and all close to 45,000."""
    low, high = numbers.min(), numbers.max()
    if named_as_date(name) and not named_as_amount(name):  # a few may be placeholders, such as 0
        low = high = np.median(numbers)
    if named_as_date(name) or named_as_event(name):
        return any(first <= low and high <= last for first, last in _NUMERIC_DATES)
    if len(numbers) < 20 or named_as_amount(name) or low < _RECENT_SERIALS[0] or high > _RECENT_SERIALS[1]:
        return False
    return not (numbers % 1).any() and np.mean(numbers % 10 == 0) < 0.5


def dates_of(column: TableColumn) -> pd.DatetimeIndex:
    """A bare number is a spreadsheet's."""
    serials = np.where(column.figures.fits["."], column.figures.read("."), column.typed)
    serials[~((serials >= _SERIALS[0]) & (serials <= _SERIALS[1]))] = np.nan
    dates = pd.to_datetime(
        as_numpy(column.spellings(np.ones_like(column.present))), format="ISO8601", errors="coerce", utc=True
    )
    dates = dates.where(np.isnan(serials), _SERIAL_ZERO + pd.to_timedelta(serials, unit="D"))
    unread = column.present & dates.isna()
    if unread.any():
        raise InputError(f"{column.quote(unread)}; as a feature, write it as 2024-12-31")
    return dates.where(column.present)


def days_since(first_day: pd.Timestamp, column: TableColumn) -> np.ndarray:
    return np.asarray((dates_of(column) - first_day) / _ONE_DAY, float)


def lengths_in_days(amounts: Amounts) -> np.ndarray:
    """A spreadsheet holds a length of time as a number of days, so a bare number is that."""
    column = amounts.column
    if amounts.are_numbers and not amounts.unit:
        return amounts.read(amounts.marks[0])
    lengths = pd.to_timedelta(as_numpy(column.keys.array), errors="coerce").where(column.present)
    unread = column.present & (lengths.isna() | column.figures.fits["."] | ~np.isnan(column.typed))
    if unread.any():
        raise InputError(f"{column.quote(unread)}; as a feature, write it as hours, minutes and seconds, as in 1:30:00")
    return np.asarray(lengths / _ONE_DAY, float)
