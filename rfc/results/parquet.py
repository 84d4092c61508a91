"""Reading the finished file of a table, whole or trial by trial."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rfc._util.errors import InputError
from rfc.results.store import Store

RECOMPUTE = "the command that made the run computes it again"


@contextmanager
def _reading(store: Store, name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"cannot read {store.where(f'{name}.parquet')}: {cause} If you delete it, {RECOMPUTE}"
        ) from None


def read_parquet(store: Store, name: str, columns: list[str] | None = None) -> pa.Table:
    with _reading(store, name), store.open(f"{name}.parquet") as file:
        return pq.ParquetFile(file).read(columns)


class FinishedTable:
    """A finished table, read trial by trial. Its file is never left open, because Windows could not replace it."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        self._footer: pq.FileMetaData | None = None
        self._places: dict[str, list[tuple[int, int, int]]] = {}  # each trial's row groups, and its rows in them
        self._loaded: dict[int, pa.Table] = {}
        if store.exists(f"{name}.parquet"):
            self._load("")

    def rows(self, trial: str) -> list[pa.Table]:
        if any(group not in self._loaded for group, _, _ in self._places.get(trial, ())):
            self._load(trial)
        return [self._loaded[group][start:end] for group, start, end in self._places.get(trial, ())]

    def _load(self, trial: str) -> None:
        with _reading(self._store, self._name), self._store.open(f"{self._name}.parquet") as source:
            file = pq.ParquetFile(source)
            if self._footer is None or not file.metadata.equals(self._footer):  # a writer may have extended the run
                self._index(file)
            self._loaded = {group: file.read_row_group(group) for group, _, _ in self._places.get(trial, ())}

    def _index(self, file: pq.ParquetFile) -> None:
        self._footer = file.metadata
        self._places = defaultdict(list)
        for group in range(file.num_row_groups):
            runs = pc.run_end_encode(file.read_row_group(group, ["trial"])["trial"].combine_chunks())
            ends = runs.run_ends.to_pylist()
            for trial, start, end in zip(runs.values.to_pylist(), [0, *ends], ends, strict=False):
                self._places[trial].append((group, start, end))
