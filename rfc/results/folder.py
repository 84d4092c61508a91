"""Writing a run folder: immutable parts while a run lasts, and one file per table at its end."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rfc._util.errors import InputError
from rfc.results import lock
from rfc.results.loading import layouts, open_run, read_about, table_schemas
from rfc.results.metadata import RunInfo, TrialPlan
from rfc.results.parquet import read_parquet
from rfc.results.parts import ANSWERS, PARTS, Packed, Tables, conform, pack, unpack
from rfc.results.resume import check_continues
from rfc.results.states import TrialStatus
from rfc.results.store import Store
from rfc.results.stored import StoredRun


class FolderWriter:
    """Collects finished trials in the folder `out`, or in memory without one. It continues the same run if it is there.

    A folder that holds anything else, or has another writer, is refused at once. Nothing is written before `begin`.
    `finish` or `close` lets the next writer in.

    Attributes
    ----------
    about : RunInfo
        What run.json is to hold.
    earlier : RunInfo or None
        What it held before this sitting.
    done : set of str
        The trials that need not run.
    inherited : set of str
        The trials that an earlier sitting ended, or saved some answers of.
    """

    def __init__(self, out: str | PathLike[str] | None, about: RunInfo, rows: pa.Table) -> None:
        self.about, self._rows = about, rows
        self.earlier: RunInfo | None = None
        self.done: set[str] = set()
        self.inherited: set[str] = set()
        self._schemas = table_schemas(about, rows.schema)
        self._store = None if out is None else Store(out)
        self._parts: dict[str, Mapping[str, pa.Table]] = {}  # if there is no folder
        self._answers: dict[str, list[str]] = defaultdict(list)  # each trial's files
        self._lock: lock.DiskLock | lock.Lease | None = None
        self._begun = False
        if self._store and _holds_a_run(self._store):
            self._take(self._store)

    @property
    def kept(self) -> bool:
        return self._store is not None

    @property
    def folder(self) -> str:
        return str(self._store)

    def _take(self, store: Store) -> None:
        """Lock the folder, and learn what it holds."""
        self._lock = lock.acquire(store)
        try:
            if _holds_a_run(store):
                self._continue(store, read_about(store))
        except BaseException:
            self.close()
            raise

    def _continue(self, store: Store, held: RunInfo) -> None:
        check_continues(store, held, self.about)
        if store.exists("rows.parquet") and not _same_people(read_parquet(store, "rows"), self._rows):
            raise store.refusal("results from different data: its rows or their identifiers differ")
        self.earlier, self.done = held, Tables(store).done(layouts(self.about))
        for name in store.names(PARTS):
            if name.endswith(ANSWERS):
                self._answers[name.partition(".")[0]].append(f"{PARTS}/{name}")
        self.inherited = self.done | self._answers.keys()
        self.note(usage=held.usage, devices=held.devices, trials=held.trials if held.request else self.about.trials)

    def begin(self) -> None:
        """Make the folder a run's. It does nothing the second time."""
        store = self._store
        if store is None or self._begun:
            return
        store.make()
        if not self._lock:
            self._take(store)
        store.sweep()
        store.sweep(PARTS)
        self._begun = True
        self.note()  # first, because run.json marks the folder as a run's
        if not store.exists("rows.parquet"):
            with store.writing("rows.parquet") as file:
                pq.write_table(self._rows, file)
        store.make(PARTS)

    def announce(self, plans: Sequence[TrialPlan]) -> None:
        """List trials in run.json, before they are added."""
        known = {plan.trial for plan in self.about.trials}
        new = [plan for plan in plans if plan.trial not in known]
        if new:
            self.note(trials=[*self.about.trials, *new])

    def note(self, **changes: object) -> None:
        """Change these fields of `about`."""
        self.about = self.about.model_copy(update=changes)
        if self._begun:
            self.keep("run.json", self.about.as_json())

    def keep(self, name: str, content: bytes) -> None:
        """Write a file, if the run has a folder."""
        if self._store and self._lock:
            self._lock.check()
            self._store.write(name, content)

    def add(self, trial: str, tables: Mapping[str, pa.Table]) -> None:
        packed = Packed.of(tables)
        if self._store:
            self.keep(f"{PARTS}/{trial}.{packed.status}.arrows", packed.content)
        else:
            self._parts[trial] = packed
        if packed.status != TrialStatus.DONE:
            return
        self.done.add(trial)
        if self._store:
            for name in self._answers.pop(trial, []):
                self._store.remove(name)

    def keep_answers(self, trial: str, answers: pa.Table) -> None:
        """Save some of an unfinished trial's work. It is dropped when the trial is done."""
        name = f"{PARTS}/{trial}.{secrets.token_hex(6)}{ANSWERS}"
        self.keep(name, pack({"answers": answers}))
        self._answers[trial].append(name)

    def kept_answers(self, trial: str) -> list[pa.Table]:
        if self._store is None:
            return []
        found = []
        for name in self._answers.get(trial, []):
            with suppress(OSError, KeyError, pa.ArrowException):  # those of a damaged file are computed again
                found.append(unpack(self._store.read(name))["answers"])
        return found

    def saved(self, name: str, trials: Sequence[str]) -> pa.Table:
        """These trials' rows of one table."""
        schema = self._schemas[name]
        if self._store:
            return Tables(self._store).some(name, trials, schema)
        pieces = [conform(self._parts[trial][name], schema) for trial in trials if name in self._parts[trial]]
        return pa.concat_tables(pieces) if pieces else schema.empty_table()

    def so_far(self, plans: Sequence[TrialPlan]) -> StoredRun:
        """A run in memory, of these trials, which have ended."""
        tables = {name: self.saved(name, [plan.trial for plan in plans]) for name in self._schemas}
        about = self.about.model_copy(update={"trials": plans})
        return StoredRun((tables | {"rows": self._rows}).__getitem__, about, None)

    def finish(self) -> StoredRun:
        """Rows follow the order of the planned trials, whichever finished first."""
        if self._store is None:
            return self.so_far(self.about.trials)
        assert self._lock
        self._lock.check()
        Tables(self._store).compact([plan.trial for plan in self.about.trials], self._schemas, self.done)
        self.close()
        return open_run(self._store, self.about)

    def close(self) -> None:
        held, self._lock = self._lock, None
        if held:
            with suppress(OSError, InputError):  # an error that is on its way says more
                held.release()


def _holds_a_run(store: Store) -> bool:
    """False if the folder is empty or absent. One that holds anything else is refused."""
    if isinstance(store.location, Path):
        existing = next(folder for folder in (store.location, *store.location.parents) if folder.exists())
        if not existing.is_dir():
            raise InputError(f"cannot keep the run in {store}: {existing} is a file")
    with store.saving():
        names = store.names()
    if names and "run.json" not in names:
        raise store.refusal("other files")
    return bool(names)


def _same_people(held: pa.Table, rows: pa.Table) -> bool:
    people = [name for name in rows.column_names if name not in ("x", "y")]  # those depend on the CPU
    return held.column_names == rows.column_names and held.select(people).equals(rows.select(people))
