"""Stata's and SPSS's files, whose codes have labels."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc._util.limits import BYTES
from rfc.datasets.reading.frames import check_size, read_frame
from rfc.datasets.reading.typed import plain, typed
from rfc.datasets.table import RawTable, fold, listing
from rfc.spec import DataSpec

_DAY = 86_400  # seconds
# By a variable's format: when its count starts (durations have no start), and the seconds in its unit.
_TIMES = [
    (r"%-?t[cC].*", "1960-01-01", 1e-3),
    (r"%-?t?d.*", "1960-01-01", _DAY),
    (r"%-?tw.*", "1960-01-01", _DAY * 365.25 / 52),
    (r"(?:[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", "1582-10-14", 1),
    (r"[DM]?TIME[\d.]*", None, 1),
]
_MONTHS = {r"%-?tm.*": 1, r"%-?tq.*": 3, r"%-?th.*": 6}


def read_labelled(path: Path, how: DataSpec) -> RawTable:
    """The codes that the file declares as missing are gaps."""
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        _, about = read(path, metadataonly=True, encoding=how.encoding)
        n_rows = about.number_rows or 0
        BYTES.check(n_rows * sum(about.variable_storage_width.values()), str(path))
        check_size(n_rows, about.number_columns or 0, str(path))
        frame, about = read(path, disable_datetime_conversion=True, encoding=how.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {error}. If its text is the cause, use --encoding") from None
    missing = {fold(str(mark)) for mark in how.missing or ()}
    columns, unlabelled = {}, []
    for name, cells in frame.items():
        columns[name] = _dated(typed(cells), about.original_variable_types[name] or "")
        if name in about.variable_value_labels and columns[name].dtype.kind not in "Mm":
            columns[name] = _labelled(cells, about.variable_value_labels[name], missing)
            if pd.api.types.is_numeric_dtype(columns[name]):
                unlabelled.append(name)
    table = read_frame(pd.DataFrame(columns), path.stem)
    if unlabelled:
        table.notice.append(f"read as numbers, since not all their values have labels: {listing(unlabelled)}")
    return table


def _dated(cells: pd.Series, form: str) -> pd.Series:
    for pattern, start, seconds in _TIMES:
        if re.fullmatch(pattern, form):
            elapsed = (cells.astype(float).to_numpy() * (seconds * 1000)).round().astype("timedelta64[ms]")
            return pd.Series(elapsed if start is None else np.datetime64(start, "us") + elapsed)
    for pattern, months in _MONTHS.items():
        if re.fullmatch(pattern, form):
            elapsed = (cells.astype(float).to_numpy() * months).astype("timedelta64[M]")
            return pd.Series((np.datetime64("1960-01") + elapsed).astype("datetime64[us]"))
    return cells


def _labelled(cells: pd.Series, labels: Mapping[float | str, str], missing: set[str]) -> pd.Series:
    """Codes become their labels. But a scale whose ends alone have labels stays as numbers.

    A code that stands apart from the numbers, such as 99 for "Refused", is no amount, so it is never left as one.
    """
    codes: list[Any] = [plain(code) for code in cells.dropna().unique().tolist()]
    codes = [code for code in codes if not missing & {fold(str(code)), fold(labels.get(code, str(code)))}]
    bare = [code for code in codes if code not in labels]
    meaning = {code: labels.get(code, code) for code in codes}
    if bare and not isinstance(bare[0], str):
        amounts = [code for code in codes if code in labels and _goes_with(code, min(bare), max(bare))]
        if len(amounts) + len(bare) == len(codes) or len(amounts) < len(bare):
            meaning |= {code: code for code in amounts}
    return typed(pd.Series([meaning.get(code) for code in cells.astype(object)], dtype=object))


def _goes_with(code: float, low: float, high: float) -> bool:
    """Whether it continues these numbers, and is no customary code for a gap."""
    return low - 1 <= code <= high + 1 and not code < 0 <= low and not re.fullmatch(r"9+[6-9]", str(code))
