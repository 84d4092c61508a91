"""Columns of Python values, as sheets and some frames have them, in the types that they hold."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
from pandas.api.types import infer_dtype

_DAY_ZERO, _LONGEST = datetime(1899, 12, 31), timedelta(days=60)  # as a sheet shows hours that add up to over a day


def plain(value: object) -> object:
    """A whole number as an int, so that a code such as 12 is never spelt 12.0."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value


def typed(cells: pd.Series) -> pd.Series:
    """Numbers, truth values, dates, durations or text. A column that mixes them stays as objects."""
    if cells.dtype != object:
        return cells
    kind = infer_dtype(cells)
    if kind in ("decimal", "date", "time", "mixed", "mixed-integer"):
        has_times = any(isinstance(value, time) for value in cells)
        cells = pd.Series([_standard(value, has_times) for value in cells], cells.index, object, cells.name)
        kind = infer_dtype(cells)
    if kind in ("integer", "boolean") and cells.hasnans:
        return cells.convert_dtypes()
    if kind in ("floating", "mixed-integer-float"):
        return cells.where(cells.notna()).astype(float)
    return cells.infer_objects()


def _standard(value: object, has_times: bool) -> object:
    """Days become datetimes, and times of day become durations."""
    if isinstance(value, time):
        return datetime.combine(_DAY_ZERO, value, None) - _DAY_ZERO
    if isinstance(value, datetime):
        return value - _DAY_ZERO if has_times and value.year == 1900 and value - _DAY_ZERO < _LONGEST else value
    if isinstance(value, date):
        return _standard(datetime.combine(value, time()), has_times)
    return plain(value)
