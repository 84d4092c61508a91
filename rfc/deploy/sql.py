"""A blind rule as one SQL expression, in what SQLite and DuckDB have in common.

Three nested queries tidy the cells, add up the scores, and pick the highest. A cell that cannot be read makes the
result NULL, because SQLite would take it for 0. So does a column that is absent, which SQLite takes for its own name.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.clustering.blind import Rule
from rfc.datasets.cells.column import MISSING
from rfc.datasets.schema import Feature, Levels, Numbers, Schema
from rfc.datasets.schema.notations import Amount, Date
from rfc.deploy.scorecard import weights_by_column

_TERMS = 50  # in one bracket. Both engines limit an expression's depth
_DAYS_BEFORE = (306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275)  # each month, in a year that starts in March
_UNIX_DAY = 719_469  # 1970-01-01, as `_days` counts


def sql_expression(rule: Rule, schema: Schema) -> str:
    if schema.ready_made:
        raise InputError("this model was fitted on a matrix, so it has no columns to name in SQL")
    prefix = "rfc_"
    while any(feature.column.lower().startswith(prefix) for feature in schema.features):
        prefix += "_"
    marks = MISSING if schema.missing is None else schema.missing
    gaps = _any_of(spelling for mark in ("", *marks) for spelling in (mark, *_as_stored(mark)))
    cells, terms = [], [[_number(intercept)] for intercept in rule.intercepts]
    for place, (feature, weights) in enumerate(weights_by_column(rule, schema)):
        cell = f"{prefix}x{place}"
        cells.append(f"{_cell(feature, gaps)} AS {cell}")
        for own, column in zip(terms, weights.T, strict=True):
            own.append(_points(feature, cell, column))
    scores = [f"{prefix}s{place}" for place in range(len(terms))]
    sums = [f"{_sum(own)} AS {score}" for own, score in zip(terms, scores, strict=True)]
    choices = [f"WHEN {scores[0]} IS NULL THEN NULL"]
    for place, name in enumerate(rule.names.tolist()):
        highest = " AND ".join(f"{scores[place]} >= {score}" for score in scores[place + 1 :])
        choices.append(f"WHEN {highest} THEN {_value(name)}" if highest else f"ELSE {_value(name)}")
    lines = ["(SELECT CASE", *choices, "END FROM (SELECT", ",\n".join(sums), "FROM (SELECT", ",\n".join(cells) or "1"]
    return "\n".join([*lines, f") AS {prefix}cells) AS {prefix}scores)"])


def _cell(feature: Feature, gaps: str) -> str:
    """A number, or the place of a category: after the known ones for a gap, and -1 for a new one."""
    column = _quoted(feature.column, '"')
    text = f"LOWER(TRIM(COALESCE(CAST({column} AS VARCHAR), '')))"
    if isinstance(feature, Levels):
        return f"CASE WHEN {text} IN {gaps} THEN {len(feature.levels)} ELSE {_level(feature, text)} END"
    fill = "NULL" if feature.fill is None else _number(feature.fill)
    return f"CASE WHEN {text} IN {gaps} THEN {fill} {_reading(feature, column, text)} END"


def _level(feature: Levels, text: str) -> str:
    """Case, spacing and a last full stop do not count. SQLite knows the case of ASCII letters only."""
    for blank in ("\t", "\n", "\r", "\N{NO-BREAK SPACE}", "   ", "  ", "  "):
        text = f"REPLACE({text}, {_value(blank)}, ' ')"
    places: dict[str, int | str] = {}
    for place, level in enumerate(feature.levels):
        places.setdefault(level.rstrip("."), place)
    for place, level in enumerate(feature.levels):
        cases = [] if level.isascii() else [level.lower(), level.upper(), level.title()]
        for spelling in [*cases, *_as_stored(level)]:
            places.setdefault(spelling.rstrip("."), place)
    places.setdefault(feature.column.rstrip("."), "NULL")
    choices = " ".join(f"WHEN LOWER({_value(spelling)}) THEN {place}" for spelling, place in places.items())
    return f"CASE RTRIM(TRIM({text}), '.') {choices} ELSE -1 END"


def _as_stored(text: str) -> list[str]:
    """How a database may show it, if it stores it as a number or a truth value."""
    truths = {"true": "1", "false": "0"}
    if text.lower() in truths:
        return [truths[text.lower()]]
    if not re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]+)?", text):
        return []
    number = repr(float(text))
    whole = number.removesuffix(".0")
    return [number, whole, *(truth for truth, digit in truths.items() if digit == whole)]


def _reading(feature: Numbers, column: str, text: str) -> str:
    """The further branches of a CASE."""
    if isinstance(feature.notation, Date):
        first_day = pd.to_datetime(feature.notation.first_day, utc=True).timestamp() / 86_400
        in_utc = f"REPLACE(REPLACE(REPLACE({text}, '+00:00', ''), '+00', ''), 'z', '')"
        other_zone = f"SUBSTR({in_utc}, 11) LIKE '%+%' OR SUBSTR({in_utc}, 11) LIKE '%-%'"
        days = f"{_days(in_utc)} - {_number(_UNIX_DAY + first_day)}"
        return f"WHEN {other_zone} THEN NULL WHEN {text} LIKE '____-__-__%' THEN {days}"
    reading = f"WHEN {column} = CAST({column} AS DOUBLE) THEN CAST({column} AS DOUBLE)"
    if isinstance(feature.notation, Amount) and feature.notation.thousands == ".":  # "1.500" is not one and a half
        return f"WHEN TYPEOF({column}) IN ('text', 'VARCHAR') THEN NULL {reading}"
    return reading


def _days(text: str) -> str:
    """Of a date that is written as 2024-12-31 23:59:59. The two engines share no function for it."""

    def part(start: int, length: int) -> str:
        return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS INTEGER)"

    year = f"({part(1, 4)} - CAST({part(6, 2)} < 3 AS INTEGER))"
    leaps = [f"({year} - {year} % {period}) / {period}" for period in (4, 100, 400)]
    months = " ".join(f"WHEN {month} THEN {days}" for month, days in enumerate(_DAYS_BEFORE, 1))
    seconds = f"(3600 * {part(12, 2)} + 60 * {part(15, 2)} + {part(18, 2)})"
    return (
        f"365 * {year} + {leaps[0]} - {leaps[1]} + {leaps[2]} + CASE {part(6, 2)} {months} END + {part(9, 2)} "
        f"+ {seconds} / 8.64e4"
    )


def _points(feature: Feature, cell: str, weights: np.ndarray) -> str:
    if isinstance(feature, Levels):
        choices = " ".join(f"WHEN {place} THEN {_number(weight)}" for place, weight in enumerate(weights))
        return f"CASE {cell} {choices} ELSE 0 * {cell} END"  # which passes on a NULL
    return f"{_number(weights[0] / feature.unit)} * ({cell} - {_number(feature.offset)})"


def _sum(terms: Sequence[str]) -> str:
    brackets = ["\n  + ".join(terms[first : first + _TERMS]) for first in range(0, len(terms), _TERMS)]
    return " + ".join(f"({bracket})" for bracket in brackets)


def _any_of(texts: Iterable[str]) -> str:
    return f"({', '.join(_value(text.strip().lower()) for text in dict.fromkeys(texts))})"


def _number(value: float) -> str:
    """With an exponent, or DuckDB would take it for a decimal of limited size."""
    return np.format_float_scientific(float(value), trim="0")


def _value(value: str | float | bool) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    return _number(value) if isinstance(value, float) else str(value).upper()


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"{text!r} holds a NUL character, which SQL cannot")
    return mark + text.replace(mark, 2 * mark) + mark
