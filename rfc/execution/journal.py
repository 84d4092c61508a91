"""A slow trial's finished refits, saved so that a resumed run need not repeat them."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from rfc.results.folder import FolderWriter

INTERVAL = 5.0  # seconds of work that are worth a file
Records = list[dict[str, Any]]


class Journal:
    """Records by key. The search is started anew, asks what it asked before, and is answered from here."""

    def __init__(self, writer: FolderWriter, trial: str) -> None:
        self._writer, self._trial = writer, trial
        self.earlier = {row["key"]: row for table in writer.kept_answers(trial) for row in table.to_pylist()}
        self._unsaved: list[Callable[[], Records]] = []
        self._seconds = 0.0

    def add(self, entry: Callable[[], Records], seconds: float) -> None:
        """`entry()` gives the records, each with a `key`. Most trials end before any is needed."""
        self._unsaved.append(entry)
        self._seconds += seconds
        if self._seconds >= INTERVAL:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            records = [record for entry in self._unsaved for record in entry()]
            self._writer.keep_answers(self._trial, pa.Table.from_pylist(records))
        self._unsaved, self._seconds = [], 0.0
