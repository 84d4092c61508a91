"""Writing a run folder: immutable parts while a run lasts, and one file per table at its end."""

import json
import platform
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import rfc
from rfc._util.errors import InputError
from rfc._util.files import COMMAND
from rfc.results import lock, schemas
from rfc.results.loading import layouts, make_run, open_run, read_metadata, table_schemas
from rfc.results.parts import ANSWERS, PARTS, Packed, Tables, conform, pack, read_parquet, unpack
from rfc.results.resume import obstacle
from rfc.results.states import TrialStatus
from rfc.results.store import Store
from rfc.results.stored import StoredRun

_PACKAGES = [
    "fairlearn", "highspy", "nevergrad", "numba", "numpy", "pandas", "pulp", "pyarrow", "ray", "scikit-learn", "scipy",
    "zoopt",
]  # fmt: skip


class FolderWriter:
    """Collects finished trials in the folder `out`, or in memory without one. It continues the same run if it is there.

    A folder that holds anything else, or has another writer, is refused at once. Nothing is created before `begin`.
    `done` holds the trials that need not run. `finish` or `close` lets the next writer in.
    """

    def __init__(
        self, out: str | PathLike[str] | None, metadata: Mapping[str, Any], layout: schemas.Layout = schemas.ATTACK
    ) -> None:
        self.done: set[str] = set()
        self.earlier: Mapping[str, Any] = {}  # the metadata that the folder held
        self._layouts = layouts(metadata) if "kind" in metadata else [layout]
        self._store = None if out is None else Store(out)
        versions = {"python": platform.python_version(), "rfc": rfc.__version__}
        versions |= {package: version(package) for package in _PACKAGES}
        with suppress(PackageNotFoundError):
            versions["torch"] = version("torch")
        self._metadata = {"format_version": schemas.FORMAT_VERSION, **metadata, "versions": versions}
        if command := COMMAND.get():
            self._metadata["command"] = list(command)
        self._parts: dict[str, Mapping[str, pa.Table]] = {}
        self._answers: dict[str, list[str]] = defaultdict(list)
        self._rows: pa.Table = None
        self._lock: lock.DiskLock | lock.Lease | None = None
        if self._store:
            _check_usable(self._store)
            if _held(self._store) is not None:
                self._take(self._store)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self._metadata

    @property
    def kept(self) -> bool:
        return self._store is not None

    @property
    def folder(self) -> str:
        return str(self._store)

    def has_begun(self, trial: str) -> bool:
        return trial in self.done or bool(self._answers.get(trial))

    def keep_versions(self) -> None:
        """For a sitting that adds nothing."""
        self._metadata["versions"] = self.earlier.get("versions", self._metadata["versions"])

    def _take(self, store: Store) -> None:
        """Lock the folder, and learn what it holds."""
        self._lock = lock.acquire(store)
        try:
            if (held := _held(store)) is None:
                return
            if found := obstacle(held, self._metadata):
                raise _refusal(store, found)
            self.done = Tables(store).done(self._layouts)
        except BaseException:
            self.close()
            raise
        self.earlier = held
        self._metadata |= {"usage": [], **{key: held[key] for key in ("usage", "devices") if key in held}}
        if "request" in held:
            self._metadata["trials"] = held["trials"]
        for name in store.names(PARTS):
            if name.endswith(ANSWERS):
                self._answers[name.partition(".")[0]].append(f"{PARTS}/{name}")

    def describe_rows(self, rows: pa.Table) -> None:
        """What `saved` needs. It writes nothing."""
        self._rows = rows

    def begin(self, rows: pa.Table) -> None:
        self._rows = rows
        if not (store := self._store):
            return
        store.make()
        if not self._lock:
            self._take(store)
        if stored := store.exists("rows.parquet"):
            people = [name for name in rows.column_names if name not in ("x", "y")]  # those depend on the CPU
            held = read_parquet(store, "rows")
            if held.column_names != rows.column_names or not held.select(people).equals(rows.select(people)):
                raise _refusal(store, "results from different data: its rows or their identifiers differ")
        store.sweep()
        store.sweep(PARTS)
        self._write_metadata()  # first, because it marks the folder as a run's
        if not stored:
            with store.writing("rows.parquet") as file:
                pq.write_table(rows, file)
        store.make(PARTS)

    def announce(self, trials: Sequence[Mapping[str, Any]]) -> None:
        """List more trials in the metadata, before they are added."""
        known = {trial["trial"] for trial in self._metadata["trials"]}
        if new := [trial for trial in trials if trial["trial"] not in known]:
            self.note(trials=[*self._metadata["trials"], *new])

    def note(self, **metadata: Any) -> None:
        self._metadata |= metadata
        self._write_metadata()

    def _write_metadata(self) -> None:
        if self._lock:
            self.keep("run.json", _as_json(self._metadata))

    def keep(self, name: str, content: bytes) -> None:
        """Write a file, if the run has a folder."""
        if self._store and self._lock:
            self._lock.check()
            self._store.write(name, content)

    def add(self, trial: str, tables: Mapping[str, pa.Table]) -> None:
        packed = Packed.of(tables)
        if packed.status == TrialStatus.DONE:
            self.done.add(trial)
        if not self._store:
            self._parts[trial] = packed
            return
        self.keep(f"{PARTS}/{trial}.{packed.status}.arrows", packed.content)
        for name in self._answers.pop(trial, []) if packed.status == TrialStatus.DONE else []:
            self._store.remove(name)

    def keep_answers(self, trial: str, answers: pa.Table) -> None:
        """Save some of an unfinished trial's work. It is dropped when the trial is done."""
        name = f"{PARTS}/{trial}.{secrets.token_hex(6)}{ANSWERS}"
        self.keep(name, pack({"answers": answers}))
        self._answers[trial].append(name)

    def kept_answers(self, trial: str) -> list[pa.Table]:
        found = []
        for name in self._answers.get(trial, []):
            with suppress(OSError, KeyError, pa.ArrowException):  # those of a damaged file are computed again
                found.append(unpack(self._store.read(name) if self._store else b"")["answers"])
        return found

    def saved(self, trials: Sequence[str], name: str) -> pa.Table:
        """These trials' rows of one table."""
        schema = table_schemas(self._layouts, self._rows.schema)[name]
        if self._store:
            return Tables(self._store).some(name, trials, schema)
        return pa.concat_tables(
            [conform(self._parts[trial][name], schema) for trial in trials] or [schema.empty_table()]
        )

    def finish(self) -> StoredRun:
        """Rows follow the order of the trials in the metadata, whichever finished first."""
        order = [trial["trial"] for trial in self._metadata["trials"]]
        shapes = table_schemas(self._layouts, self._rows.schema)
        if not self._store:
            tables = {
                name: pa.concat_tables(conform(part[name], schema) for t in order if name in (part := self._parts[t]))
                for name, schema in shapes.items()
            }
            return make_run((tables | {"rows": self._rows}).__getitem__, self._metadata, None)
        assert self._lock
        self._lock.check()
        Tables(self._store).compact(order, shapes, self.done)
        self.close()
        return open_run(self._store, self._metadata)

    def close(self) -> None:
        held, self._lock = self._lock, None
        if held:
            with suppress(OSError, InputError):  # an error that is on its way says more
                held.release()


def _refusal(store: Store, held: str) -> InputError:
    return InputError(f"{store} holds {held}, and is never overwritten; choose another output folder")


def _check_usable(store: Store) -> None:
    if isinstance(path := store.location, Path):
        existing = next(folder for folder in (path, *path.parents) if folder.exists())
        if not existing.is_dir():
            raise InputError(f"cannot keep the run in {path}: {existing} is a file")


def _held(store: Store) -> dict[str, Any] | None:
    """The metadata of the run in the folder, or None if it is empty."""
    with store.saving():
        names = store.names()
    if names and "run.json" not in names:
        raise _refusal(store, "other files")
    return read_metadata(store) if names else None


def _as_json(metadata: Mapping[str, Any]) -> bytes:
    """A line for each trial. Indenting thousands of them would take seconds, and many times the file's size."""
    head = json.dumps({key: value for key, value in metadata.items() if key != "trials"}, indent=2, default=str)
    trials = b",\n    ".join(json.dumps(trial, default=str).encode() for trial in metadata["trials"])
    return b'%s,\n  "trials": [\n    %s\n  ]\n}\n' % (head.removesuffix("\n}").encode(), trials)
