"""The leaderboard's job file, and the stored results that belong to it."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rfc._util.errors import InputError
from rfc.datasets import Dataset
from rfc.study.data import load_data
from rfc.study.jobfile import DataEntry

JOB = files("rfc.leaderboard") / "v1.toml"
STORED = files("rfc.leaderboard") / "v1.csv"


@dataclass(frozen=True)
class Form:
    """The full one or the quick one."""

    name: str
    version: int
    floor: float
    seeds: int
    attack: dict[str, Any]
    coalition: dict[str, Any]
    threats: dict[str, dict[str, Any]]
    data: dict[str, dict[str, int]]

    @classmethod
    def read(cls, quick: bool) -> Self:
        job, name = tomllib.loads(JOB.read_text(encoding="utf-8")), "quick" if quick else "full"
        return cls(name, job["version"], job["floor"], **job[name])

    def stored(self) -> pd.DataFrame:
        """A row for each built-in method, control, data set and seed."""
        with STORED.open("rb") as file:
            table = pd.read_csv(file)
        return table[table.form == self.name].reset_index(drop=True)

    def load(self, name: str) -> Dataset:
        data = load_data(name, DataEntry(rows=self.data[name]["rows"]), Path(), None)
        assert data
        return data

    def check(self, name: str, data: Dataset) -> None:
        """A data folder could hold another file under that name."""
        held = set(self.stored().query("dataset == @name").data)
        if held - {signature(data)}:
            raise InputError(
                f"{name} is not the data that the stored results used: {signature(data)}, not {held.pop()}"
            )


def signature(data: Dataset) -> str:
    """Coarse enough to be the same on every processor."""
    sizes = "+".join(map(str, pd.Series(data.groups).value_counts().sort_index()))
    return f"{sizes} x {data.X.shape[1]} ({data.X.var(axis=0).sum():.4g})"
