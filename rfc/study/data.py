"""The data sets of a job."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from rfc import datasets
from rfc._util.errors import InputError
from rfc.datasets import Dataset
from rfc.datasets.named import is_named
from rfc.spec import DataSpec
from rfc.study.jobfile import DataEntry

_PER_ROW = ("X", "groups", "protected", "labels", "clusters", "ids", "predictions", "train")


def find_source(name: str, entry: DataEntry, folder: Path) -> str | Path | None:
    """A named set or a file, or None if it is optional and absent. Paths start from `folder`."""
    source = entry.source or name
    if is_named(source):
        present = all(each["status"].startswith("present") for each in datasets.catalogue() if each["name"] == source)
        return source if present or not entry.optional else None
    path = folder / Path(source).expanduser()
    return path if path.exists() or not entry.optional else None


def load_data(name: str, entry: DataEntry, folder: Path, most_rows: int | None) -> Dataset | None:
    """None if it is optional and absent."""
    source = find_source(name, entry, folder)
    if source is None:
        return None
    data = datasets.load(source, spec=DataSpec.from_written(entry.written()))
    rows = min(filter(None, [entry.rows, most_rows, len(data.X)]))
    return as_named(sample(data, rows) if rows < len(data.X) else data, name, entry)


def as_named(data: Dataset, name: str, entry: DataEntry) -> Dataset:
    """Under the name that the job gives it. A census set keeps its own, which has its state."""
    return replace(data, name=name) if entry.source or not is_named(name) else data


def sample(data: Dataset, n_rows: int) -> Dataset:
    """Always the same rows, which keep their positions in the input."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(data.X))[:n_rows])
    kept = np.zeros(len(data.X) if data.kept is None else len(data.kept), bool)
    kept[data.rows[chosen]] = True
    columns = {name: getattr(data, name)[chosen] for name in _PER_ROW if getattr(data, name) is not None}
    notice = (*data.notice, f"Only a seeded sample of {n_rows:,} of those rows is used.")
    return replace(data, **columns, kept=kept, dropped_ids=None, notice=notice)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def folder_of(job: str | PathLike[str]) -> Path:
    """Where its paths start. Plug-ins that lie there can be imported from now on."""
    folder = Path(job).expanduser().absolute().parent
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return folder
