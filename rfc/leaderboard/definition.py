"""The leaderboard's job file, and the stored results and lists of liars that belong to it."""

import hashlib
import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from rfc._util.errors import InputError
from rfc.datasets import Dataset
from rfc.engine import Reports
from rfc.study.data import load_data
from rfc.study.jobfile import DataEntry

JOB = files("rfc.leaderboard") / "v2.toml"
STORED = files("rfc.leaderboard") / "v2.csv"
LISTS = files("rfc.leaderboard") / "v2-lists.csv"

Setting = Mapping[str, object]


@dataclass(frozen=True)
class Form:
    """The full one or the quick one. `job` is the hash of the job, and `clusters` has each data set's k."""

    name: str
    version: int
    job: str
    floor: float
    settings: Mapping[str, Sequence[Setting]]
    references: Mapping[str, str]
    seeds: int
    rows: int
    most_liars: float
    usual_liars: float
    search: int
    queries: int
    threats: Mapping[str, Setting]
    clusters: Mapping[str, int]

    @classmethod
    def read(cls, quick: bool) -> Self:
        job, name = tomllib.loads(JOB.read_text(encoding="utf-8")), "quick" if quick else "full"
        references = job.pop("references")
        digest = hashlib.sha256(json.dumps(job, sort_keys=True).encode()).hexdigest()[:12]
        return cls(name, job["version"], digest, job["floor"], job["settings"], references, **job[name])

    @property
    def ranks(self) -> bool:
        """The quick form only checks that a method runs, so nothing is stored for it either."""
        return self.name == "full"

    def stored(self) -> pd.DataFrame:
        """A row for each built-in method or control, setting, data set and seed."""
        with STORED.open("rb") as file:
            table = pd.read_csv(file, dtype={"setting": str})
        return table[table.form == self.name].reset_index(drop=True)

    def stored_lists(self, name: str) -> list[Reports]:
        """Those that were found against the built-in methods on that data set."""
        with LISTS.open("rb") as file:
            table = pd.read_csv(file, dtype=str)
        own = table[(table.form == self.name) & (table.dataset == name)]
        return [Reports(_numbers(each.places), _numbers(each.claims)) for each in own.itertuples()]

    def load(self, name: str) -> Dataset:
        data = load_data(name, DataEntry(rows=self.rows), Path(), None)
        assert data
        return data

    def check(self, name: str, data: Dataset) -> None:
        """A data folder could hold another file under that name."""
        held = set(self.stored().query("dataset == @name").data)
        if held - {signature(data)}:
            raise InputError(
                f"{name} is not the data that the stored results used: {signature(data)}, not {held.pop()}"
            )


def _numbers(text: str) -> np.ndarray:
    return np.array(text.split(), np.intp)


def signature(data: Dataset) -> str:
    """Coarse enough to be the same on every processor."""
    sizes = "+".join(map(str, pd.Series(data.groups).value_counts().sort_index()))
    return f"{sizes} x {data.X.shape[1]} ({data.X.var(axis=0).sum():.4g})"
