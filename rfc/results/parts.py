"""A folder's tables, from the finished files and from the parts that were added since."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rfc._util.errors import InputError, MissingFile, StorageError
from rfc.results.schemas import Layout
from rfc.results.states import TrialStatus
from rfc.results.store import Store

PARTS = "parts"
ANSWERS = ".answers.arrows"
PER_TRIAL = ("trials", "reconstruction")  # the tables with one row for each trial
_MAY_BE_EMPTY = ("queries", "perturbations")  # for a trial that succeeded
_RECOMPUTE = "the command that made the run computes it again"
_ROW_GROUP_BYTES, _ROW_GROUP_TRIALS = 8_000_000, 200  # what compacting holds of one table
_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def pack(tables: Mapping[str, pa.Table]) -> pa.Buffer:
    """Arrow streams, one after another. One file for a trial is whole or absent, also in an object store."""
    sink = pa.BufferOutputStream()
    for name, table in tables.items():
        with pa.ipc.new_stream(sink, table.schema.with_metadata({"table": name}), options=_OPTIONS) as stream:
            stream.write_table(table)
    return sink.getvalue()


def unpack(content: bytes) -> dict[str, pa.Table]:
    source, tables = pa.BufferReader(content), {}
    while source.tell() < len(content):
        table = pa.ipc.open_stream(source, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
        tables[table.schema.metadata[b"table"].decode()] = table.replace_schema_metadata()
    return tables


@dataclass(frozen=True, eq=False)
class Packed(Mapping[str, pa.Table]):
    """A trial's tables as they are saved. A driver that gets them so from a worker need not open them."""

    status: str
    content: bytes

    @classmethod
    def of(cls, tables: Mapping[str, pa.Table]) -> "Packed":
        if isinstance(tables, Packed):
            return tables
        (status,) = (tables[name]["status"][0].as_py() for name in PER_TRIAL if name in tables)
        return cls(status, pack(tables).to_pybytes())

    @cached_property
    def _tables(self) -> dict[str, pa.Table]:
        return unpack(self.content)

    def __getitem__(self, name: str) -> pa.Table:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Data sets of one run may differ in the types of their groups, and in having identifiers."""
    if table.schema == schema:
        return table
    columns = [table[name] if name in table.column_names else pa.nulls(len(table)) for name in schema.names]
    return pa.table([column.cast(kind) for column, kind in zip(columns, schema.types, strict=True)], schema=schema)


class Tables:
    """The trials that the folder held when this was made. A trial's part overrides its rows in the finished files."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._parts: dict[str, str] = {}
        for name in store.names(PARTS):
            trial, _, ending = name.partition(".")
            # A part of format 1 is a folder, with no ending. A retry that succeeded overrides the failure.
            status = ending.removesuffix(".arrows") or TrialStatus.DONE
            if status == TrialStatus.DONE or (status == TrialStatus.FAILED and trial not in self._parts):
                self._parts[trial] = name
        self._finished: dict[str, _Finished] = {}

    def done(self, layouts: Sequence[Layout]) -> set[str]:
        """The trials that succeeded, and of which no table has been lost."""
        found = set[str]()
        for layout in layouts:
            (own,) = set(layout.tables) & set(PER_TRIAL)
            held = {name: self._trials_in(name) for name in layout.tables}
            stored = all(self._store.exists(f"{name}.parquet") for name in layout.tables)
            for row in read_parquet(self._store, own).select(["trial", "status"]).to_pylist() if stored else []:
                needed = (held[name] for name in held if name not in _MAY_BE_EMPTY)
                if row["status"] == TrialStatus.DONE and all(row["trial"] in each for each in needed):
                    found.add(row["trial"])
        for trial, name in self._parts.items():
            tables = set(self._part(name) if TrialStatus.FAILED not in name else ())
            if any(tables >= set(layout.tables) for layout in layouts):
                found.add(trial)
            else:
                found.discard(trial)
        return found

    def _trials_in(self, name: str) -> set[str]:
        present = self._store.exists(f"{name}.parquet")
        return set(pc.unique(read_parquet(self._store, name, ["trial"])["trial"]).to_pylist()) if present else set()

    def require(self, name: str, names: Iterable[str]) -> None:
        """Refuse to read a table whose file is gone, if the other tables' files show that it had rows."""
        if not self._store.exists(f"{name}.parquet") and any(
            self._trials_in(each) - self._parts.keys() for each in names
        ):
            raise MissingFile(f"{self._store.where(f'{name}.parquet')} is missing; {_RECOMPUTE}", f"{name}.parquet")

    def _part(self, name: str) -> dict[str, pa.Table]:
        """Nothing if it is damaged, so that its trial counts as not yet run."""
        content = self._store.read(f"{PARTS}/{name}")
        try:
            return unpack(content)
        except (OSError, pa.ArrowException):
            return {}

    def of_trial(self, trial: str, names: Sequence[str]) -> dict[str, pa.Table]:
        if part := self._parts.get(trial):
            try:
                if part == trial:
                    return {name: read_parquet(self._store, f"{PARTS}/{part}/{name}") for name in names}
                tables = self._part(part)
                return {name: tables[name] for name in names if name in tables}
            except FileNotFoundError:  # the writer has compacted the parts meanwhile
                self._finished = {name: each for name, each in self._finished.items() if each.rows(trial)}
        self._finished |= {name: _Finished(self._store, name) for name in names if name not in self._finished}
        found = {name: self._finished[name].rows(trial) for name in names}
        return {name: pa.concat_tables(pieces) for name, pieces in found.items() if pieces}

    def read(self, name: str, order: Sequence[str], schema: pa.Schema) -> pa.Table:
        if not self._parts and self._store.exists(f"{name}.parquet"):
            whole = read_parquet(self._store, name)
            ours = pc.is_in(whole["trial"], pa.array(order, pa.string()))  # the run may have been extended meanwhile
            return whole if pc.all(ours).as_py() else whole.filter(ours)
        return self.some(name, order, schema)

    def some(self, name: str, trials: Sequence[str], schema: pa.Schema) -> pa.Table:
        pieces = [conform(table, schema) for trial in trials for table in self.of_trial(trial, [name]).values()]
        return pa.concat_tables(pieces) if pieces else schema.empty_table()

    def compact(self, order: Sequence[str], schemas: Mapping[str, pa.Schema], done: Container[str]) -> None:
        """Rewrite every table, a row group at a time. The parts go last, so stopping anywhere loses nothing.

        The saved answers of a trial that is not `done` stay for its retry.
        """
        if self._parts or not all(self._store.exists(f"{name}.parquet") for name in schemas):
            with ExitStack() as stack:
                writers = {}
                for name, schema in schemas.items():
                    file = stack.enter_context(self._store.writing(f"{name}.parquet"))
                    writers[name] = stack.enter_context(pq.ParquetWriter(file, schema))
                for name, table in self._row_groups(order, schemas):
                    writers[name].write_table(table)
        names = self._store.names(PARTS)
        answers = [name for name in names if name.endswith(ANSWERS) and name.partition(".")[0] not in done]
        # Failures go first: one that outlived its retry's part would override the finished files.
        for name in sorted(set(names) - set(answers), key=lambda name: TrialStatus.FAILED not in name):
            if answers or TrialStatus.FAILED in name:
                self._store.remove(f"{PARTS}/{name}")
        if not answers:
            self._store.remove_folder(PARTS)

    def _row_groups(self, order: Sequence[str], schemas: Mapping[str, pa.Schema]) -> Iterator[tuple[str, pa.Table]]:
        waiting: dict[str, list[pa.Table]] = defaultdict(list)
        sizes: dict[str, int] = defaultdict(int)
        lists = {name: [each.name for each in schemas[name] if pa.types.is_list(each.type)] for name in schemas}
        for trial in order:
            if not (tables := self.of_trial(trial, list(schemas))).keys() & set(PER_TRIAL):
                raise StorageError(f"the trial {trial} has vanished from {self._store}; the same command runs it again")
            for name, table in tables.items():
                waiting[name].append(table := conform(table, schemas[name]))
                sizes[name] += 100 * len(table) + sum(table[column].nbytes for column in lists[name])
                if sizes[name] > _ROW_GROUP_BYTES or len(waiting[name]) >= _ROW_GROUP_TRIALS:
                    del sizes[name]
                    yield name, pa.concat_tables(waiting.pop(name))
        for name, left in waiting.items():
            yield name, pa.concat_tables(left)


@contextmanager
def _reading(store: Store, name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"cannot read {store.where(f'{name}.parquet')}: {cause} If you delete it, {_RECOMPUTE}"
        ) from None


def read_parquet(store: Store, name: str, columns: list[str] | None = None) -> pa.Table:
    with _reading(store, name), store.open(f"{name}.parquet") as file:
        return pq.ParquetFile(file).read(columns)


class _Finished:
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
