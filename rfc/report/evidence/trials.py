"""The trials of one kind from every run in a report, and the names of their settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import pandas as pd

from rfc.judging.runs import JudgedRun
from rfc.report import wording
from rfc.report.blocks import Column, Row
from rfc.report.privacy import redaction
from rfc.results.metadata import DataInfo

_PHRASES = {
    "run": "run {}",
    "objective": "against {}",
    "fraction": "{} liars",
    "budget": "{} queries",
    "tolerance": "tolerance {}",
    "adversary": "adversary {}",
}
_HEADERS = {"dataset": "data", "fraction": "liars", "budget": "queries", "tolerance": "tolerance asked"}
Kind = TypeVar("Kind", bound=JudgedRun)


@dataclass(frozen=True, eq=False)
class Evidence(Generic[Kind]):
    """`runs` holds attacks or leakage tests, by name. `only` lists the values that each named column may have."""

    runs: Mapping[str, Kind]
    only: Mapping[str, Sequence[Any]]
    aggregate_only: bool
    show_people: bool = False

    @cached_property
    def hides_counts(self) -> bool:
        """Whether the page is to be shared, and some of its figures could give away a small count of people."""
        return False

    def gather(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """Each run's table in one, with the further column `run`."""
        parts = [table.copy().assign(run=name) for name, table in tables.items()]
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        for key, values in self.only.items():
            table = table[table[key].isin(values)] if key in table else table[:0]
        if self.aggregate_only:
            for key in {"clusterer", "other", "rival", "target"} & set(table):
                table[key] = table[key].map({each: redaction.name(each) for each in table[key].dropna().unique()})
        return table.reset_index(drop=True)

    @cached_property
    def planned(self) -> pd.DataFrame:
        return self.gather({name: run.about.planned() for name, run in self.runs.items()})

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.gather({name: run.trials for name, run in self.runs.items()})

    @cached_property
    def started(self) -> dict[str, Kind]:
        return {name: self.runs[name] for name in self.trials.run.unique()}

    @cached_property
    def unfinished(self) -> list[str]:
        """The runs that have trials left. A coalition search plans its own as it goes."""
        planned, ended = (table.run.value_counts() for table in (self.planned, self.trials))
        left = {name for name in planned.index if ended.get(name, 0) < planned[name]}
        return [name for name, run in self.runs.items() if name in left or run.about.is_seeking]

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.gather({name: run.summary for name, run in self.started.items()})

    @cached_property
    def varying(self) -> set[str]:
        return {key for key in self.planned.columns.drop("params") if self.planned[key].nunique() > 1}

    @cached_property
    def telling(self) -> set[str]:
        """The keys that it takes to tell the settings apart."""
        return self.varying

    def data(self, row: Row) -> DataInfo:
        return next(each for each in self.runs[row["run"]].about.datasets if each.name == row["dataset"])

    def most(self, panels: int) -> int:
        """A job's quick form only shows that it runs, so it gets a sample of each figure."""
        return 1 if all(map(is_quick, self.runs.values())) else panels

    def label(self, row: Row, keys: Iterable[str], always: Sequence[str] = ()) -> str:
        told = [key for key in keys if (key in self.telling or key in always) and not pd.isna(row[key])]
        return ", ".join(_PHRASES.get(key, "{}").format(shown(key, row[key])) for key in told)

    def key_columns(self, keys: Iterable[str], always: Sequence[str] = ()) -> list[Column]:
        return [key_column(key)._replace(names_row=True) for key in keys if key in self.varying or key in always]


def is_quick(run: JudgedRun) -> bool:
    return run.about.job is not None and run.about.job.quick


def key_column(key: str, header: str = "") -> Column:
    numeric = key in ("fraction", "budget", "tolerance", "seeds")
    return Column(header or _HEADERS.get(key, key), lambda row: shown(key, row[key]), numeric)


def estimate_column(header: str, name: str, sign: str = "") -> Column:
    return Column(header, lambda row: wording.interval(row, name, sign))


def number_column(name: str, header: str = "") -> Column:
    return Column(header or name, lambda row: wording.number(row[name]))


def shown(key: str, value: Any) -> str:
    if pd.isna(value):
        return "-"
    if key == "fraction":
        return wording.share(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def split(table: pd.DataFrame, keys: Sequence[str]) -> list[tuple[Row, pd.DataFrame]]:
    """The groups in order of appearance, each after its keys."""
    groups = table.groupby(list(keys), sort=False, dropna=False)
    return [(dict(zip(keys, values, strict=True)), rows) for values, rows in groups]


def left_out(shown: int, total: int, which: str = "each clusterer's most harmed first") -> str:
    if shown >= total:
        return ""
    return f" This is {shown} of {total:,} cases, {which}; the option --only chooses others."
