"""The options that say how to read a table, and what its columns are for."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rfc.spec.base import Many, OneOrMore, Spec, option
from rfc.spec.names import SCALINGS
from rfc.spec.values import Count, Flag, Natural, among, checked, listed, must

Name = str | int  # a column of a table without a header has a number
Names = Annotated[list[Any], BeforeValidator(listed)]


def _header(given: object) -> object:
    line = int(str(given)) if str(given).isdigit() else given
    return line if line in (None, "none") else checked(Count, line, "header, unless it is 'none',")


class TableSpec(Spec):
    group: Names = option(None, "COL", Name, "The protected column. Several make intersections.", Many.REPEATS)
    cut: Any = option(
        None,
        "COL=P,Q",
        dict[str, OneOrMore[float]],
        "A numeric group column and the points at which to cut it: age=25,65, or in Python {'age': [25, 65]}.",
    )
    separate: Flag = option(False, "", bool, "Be fair on each protected column by itself, not on their intersections.")
    merge_small: Natural = option(0, "N", int, "Merge the groups that have fewer rows than this.")
    keep_missing: Flag = option(False, "", bool, "Keep the rows that gave no group. A guarantee still holds.")
    label: Any = option(None, "COL", Name, "The column of true classes.")
    id: Any = option(None, "COL", Name, "The column of identifiers, for per-row output.")
    features: Names = option(None, "COLS", Name, "The only columns to use as features.", Many.REPEATS)
    drop: Names = option(None, "COLS", Name, "Columns to leave out.", Many.REPEATS)
    categorical: Names = option(None, "COLS", Name, "Columns whose numbers are codes.", Many.REPEATS)
    scale: Annotated[str, among(SCALINGS, "scaling")] | None = option(
        None, "HOW", str, f"One of {', '.join(SCALINGS)}. The first is the default for tables."
    )
    drop_missing: Annotated[bool, BeforeValidator(bool)] = option(
        False, "", bool, "Drop the rows that lack a group, label or cluster, instead of refusing them."
    )
    missing: Names | None = option(None, "TEXT", str, "What means a gap, in place of NA, ? and the like.", Many.REPEATS)
    decimal: Annotated[str, Field(pattern="^[.,]$"), must("'.' or ','", "the decimal mark")] | None = option(
        None, "MARK", str, "The decimal mark, where 1.234 could be either."
    )
    header: Annotated[Any, AfterValidator(_header)] = option(None, "LINE", Name, "The header's line, from 1, or none.")
    delimiter: Any = option(None, "CHAR", str, "What separates the columns: a character, or tab.")
    encoding: Any = option(None, "NAME", str, "The text encoding, such as cp1251.")
    sheet: Any = option(None, "NAME", str, "The spreadsheet's sheet.")


class DataSpec(TableSpec):
    """A table that may also hold a model's output."""

    clusters: Any = option(None, "COL", Name, "The column of an existing clustering.")
    predictions: Any = option(None, "COL", Name, "The column of your model's predictions, or of its scores.")
    train: Any = option(None, "COL", Name, "The column that marks the rows that your model was trained on.")

    @property
    def named(self) -> list[str]:
        """The columns that have a role."""
        roles = (*self.group, *(self.cut or ()), self.label, self.clusters, self.predictions, self.train, self.id)
        return [str(name) for name in roles if name is not None]


class SurveySpec(Spec):
    """Columns that only audits and scores can honour."""

    weight: Any = option(None, "COL", Name, "The column of survey weights: how many people each row stands for.")
    group_probabilities: Names = option(
        None,
        "COLS",
        Name,
        "In place of --group: a column for each group, with the chance of being in it.",
        Many.REPEATS,
    )
