"""A run's tables as they are stored."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc._util.errors import InputError
from rfc.results.metadata import RunInfo
from rfc.results.schemas import ON_REQUEST
from rfc.results.store import Store

View = TypeVar("View", bound="StoredRun")


def table(name: str) -> "cached_property[pd.DataFrame]":
    """An attribute that reads that table when it is first used."""

    def read(run: "StoredRun") -> pd.DataFrame:
        whole = run._read(name)
        return whole.drop_columns([each for each in ON_REQUEST.get(name, ()) if each in whole.column_names]).to_pandas()

    return cached_property(read)


class StoredRun:
    """A run's tables, each of which is read when it is first used.

    Attributes
    ----------
    about : RunInfo
        Its data, its planned trials, and how it was carried out.
    path : Path, str or None
        Its folder, if it has one.
    rows : DataFrame
        A row for each person.
    """

    rows = table("rows")

    def __init__(
        self, read: Callable[..., pa.Table], about: RunInfo, path: Path | str | None, store: Store | None = None
    ) -> None:
        if store is None and path is not None:
            store = Store(path)
        self._read, self._store = read, store
        self.about, self.path = about, path

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """`about` in plain values, as run.json has it."""
        return self.about.as_written()

    def seen_as(self, view: type[View], **changes: object) -> View:
        """The same tables in another class, with these changes to `about`."""
        return view(self._read, self.about.model_copy(update=changes), self.path, self._store)

    def save(self, name: str, content: bytes) -> str:
        """Write one more file into the run's folder, whole or not at all, and say where it is."""
        if not self._store:
            raise InputError(f"this run has no folder to hold {name}")
        self._store.write(name, content)
        return self._store.where(name)

    def read(self, name: str, trials: Sequence[str]) -> pd.DataFrame:
        """These trials' rows of one table, without loading the others from the folder."""
        if self._store:
            return self._read(name, trials).to_pandas()
        whole = self._read(name)
        return whole.filter(pc.is_in(whole["trial"], pa.array(trials, pa.string()))).to_pandas()
