"""A slow trial's finished refits, saved so that neither a resumed run nor another worker need repeat them."""

from collections.abc import Callable

import pyarrow as pa

from rfc.results.folder import FolderWriter

INTERVAL = 5.0  # seconds of work that are worth a file


class Journal:
    """The search is started anew, asks what it asked before, and is answered from here."""

    def __init__(self, writer: FolderWriter, trial: str) -> None:
        self._writer, self._trial = writer, trial
        self._unsaved: list[Callable[[], pa.Table]] = []
        self._seconds = 0.0

    def tables(self) -> list[pa.Table]:
        """All that it holds, from earlier sittings too."""
        return [*self._writer.kept_answers(self._trial), *(entry() for entry in self._unsaved)]

    def add(self, entry: Callable[[], pa.Table], seconds: float) -> None:
        """`entry()` gives the records. Most trials end before any is needed."""
        self._unsaved.append(entry)
        self._seconds += seconds
        if self._seconds >= INTERVAL:
            self.save()

    def save(self) -> None:
        """Without a folder, they stay in memory until the trial ends."""
        if self._unsaved and self._writer.kept:
            tables = [entry() for entry in self._unsaved]
            self._writer.keep_answers(self._trial, pa.concat_tables(tables, promote_options="default").combine_chunks())
            self._unsaved, self._seconds = [], 0.0
