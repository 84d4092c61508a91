"""How each kind of named data set is fetched, cached and read."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rfc._util.files import writing
from rfc.datasets.named import arrays
from rfc.datasets.named.store import Original, member, save_gzipped, verify
from rfc.datasets.published import cfc_params
from rfc.datasets.reading import read_file
from rfc.datasets.table import Params, RawTable
from rfc.spec import DataSpec


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    name: str
    size: str
    credit: str
    terms: str
    originals: tuple[Original, ...] = ()

    @property
    def stem(self) -> str:
        """The name of its own folder within the data folder."""
        return self.name.replace("-", "_")

    @abstractmethod
    def compact(self, folder: Path) -> list[Path]:
        """The files that `read` needs."""

    @abstractmethod
    def convert(self, originals: list[Path], compact: list[Path]) -> None: ...

    @abstractmethod
    def read(self, compact: list[Path], how: DataSpec) -> RawTable: ...


class BuiltIn(Source):
    """It needs no file."""

    def compact(self, folder: Path) -> list[Path]:
        return []

    def convert(self, originals: list[Path], compact: list[Path]) -> None:
        """There is nothing to convert."""


class Digits(BuiltIn):
    """Each 8 x 8 digit, then its negative; the group is which copy. scikit-learn ships them."""

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        from sklearn.datasets import load_digits

        images, digit = load_digits(return_X_y=True)
        frame = pd.DataFrame({"s": np.repeat([0, 1], len(images)), "y": np.tile(digit, 2)})
        X, params = np.vstack([images, 16 - images]), {"sfd-published": {"p": 1, "q": 5}, **cfc_params(self.name)}
        return RawTable(self.name, frame, matrix=X, group=["s"], label="y", n_clusters=10, params=params)


class Demo(BuiltIn):
    """Made-up customers, in whom income and visits differ by sex."""

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        rng, n = np.random.RandomState(0), 3000  # a stream that NumPy never changes
        female, age = rng.random_sample(n) < 0.4, rng.randint(18, 80, n)
        frame = pd.DataFrame(
            {
                "customer": [f"C{number:04}" for number in range(n)],
                "sex": np.where(female, "female", "male"),
                "age": age,
                "income": (np.exp(rng.normal(10.2 + 0.006 * age - 0.25 * female, 0.3)) / 100).round() * 100,
                "visits": rng.poisson(np.where(female, 9, 6)),
                "basket": rng.gamma(6, 8, n).round(2),
            }
        )
        return RawTable(self.name, frame, group=["sex"])


def standardise_whole(table: RawTable, X: np.ndarray) -> RawTable:
    """The attack paper's scaling: one mean and one deviation for the whole matrix."""
    return replace(table, matrix=(X - X.mean()) / (X.std() + 1e-5))


def cora_sample(table: RawTable, X: np.ndarray) -> RawTable:
    """The study's 500 papers with the group's word and 500 without. It gives no seed, so the seed is ours."""
    rng, has_word = np.random.default_rng(0), X[:, arrays.CORA_GROUP_WORD]
    rows = np.sort(np.concatenate([rng.choice(np.flatnonzero(has_word == g), 500, replace=False) for g in (0, 1)]))
    notice = [f"a fixed sample of 500 papers per group from {len(X):,}; word {arrays.CORA_GROUP_WORD} is no feature"]
    X = np.delete(X[rows], arrays.CORA_GROUP_WORD, axis=1)
    return replace(table, frame=table.frame.iloc[rows], matrix=X, notice=notice)


@dataclass(frozen=True, kw_only=True)
class ArraySet(Source):
    to_arrays: Callable[[Path], arrays.Arrays]
    n_clusters: int
    params: Params = field(default_factory=dict)
    finish: Callable[[RawTable, np.ndarray], RawTable] = standardise_whole

    def compact(self, folder: Path) -> list[Path]:
        return [folder / f"{self.stem}.npz"]

    def convert(self, originals: list[Path], compact: list[Path]) -> None:
        content: dict[str, Any] = self.to_arrays(originals[0])
        with writing(compact[0], private=False) as file:
            np.savez_compressed(file, **content)

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        params = {**self.params, **cfc_params(self.name)}
        table = replace(read_file(compact[0], how), name=self.name, n_clusters=self.n_clusters, params=params)
        return self.finish(table, np.asarray(table.matrix))


class Adult(Source):
    COLUMNS = (
        "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
        "capital-gain capital-loss hours-per-week native-country income"
    )

    def compact(self, folder: Path) -> list[Path]:
        return [folder / f"{original.name}.gz" for original in self.originals]

    def convert(self, originals: list[Path], compact: list[Path]) -> None:
        for original, path in zip(originals, compact, strict=True):
            save_gzipped(path, original.read_bytes())

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        parts = [read_file(path, DataSpec(header="none", delimiter=",", encoding="utf-8")).frame for path in compact]
        frame = pd.concat(parts).set_axis(self.COLUMNS.split(), axis=1)
        frame["income"] = frame.income.str.removesuffix(".")  # the test file's labels end in a full stop
        complete = frame[(frame != "?").all(axis=1)].reset_index(drop=True)
        notice = [f"the complete rows of {len(frame):,}"]
        return RawTable(self.name, complete, group=["sex"], label="income", positive=">50K", notice=notice)


@dataclass(frozen=True, kw_only=True)
class Bank(Source):
    sha256: str

    def compact(self, folder: Path) -> list[Path]:
        return [folder / "bank-full.csv.gz"]

    def convert(self, originals: list[Path], compact: list[Path]) -> None:
        content = member(originals[0], "bank-full.csv")
        save_gzipped(compact[0], verify(content, self.sha256, f"bank-full.csv in {originals[0]}"))

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        table = read_file(compact[0], DataSpec(header=1, delimiter=";", encoding="utf-8"))
        return replace(table, name=self.name, group=["marital"], label="y")
