"""A folder's tables, from the finished files and from the parts that were added since."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rfc._util.errors import MissingFile, StorageError
from rfc.results import upgrade
from rfc.results.parquet import RECOMPUTE, FinishedTable, read_parquet
from rfc.results.schemas import Layout
from rfc.results.states import TrialStatus
from rfc.results.store import Store

PARTS = "parts"
ANSWERS = ".answers.arrows"
PER_TRIAL = ("trials", "reconstruction")  # the tables with one row for each trial
_MAY_BE_EMPTY = ("queries", "perturbations")  # for a trial that succeeded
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
            status = TrialStatus.DONE if upgrade.is_folder_part(name) else ending.removesuffix(".arrows")
            # A retry that succeeded overrides the failure.
            if status == TrialStatus.DONE or (status == TrialStatus.FAILED and trial not in self._parts):
                self._parts[trial] = name
        self._finished: dict[str, FinishedTable] = {}

    def done(self, layouts: Sequence[Layout]) -> set[str]:
        """The trials that succeeded, and of which no table has been lost."""
        found = {trial for layout in layouts for trial in self._done_in_files(layout)} - self._parts.keys()
        for trial, name in self._parts.items():
            if TrialStatus.FAILED in name:
                continue
            tables = self._part(name).keys()
            if any(tables >= layout.tables.keys() for layout in layouts):
                found.add(trial)
        return found

    def _done_in_files(self, layout: Layout) -> set[str]:
        if not all(self._store.exists(f"{name}.parquet") for name in layout.tables):
            return set()
        held = {name: self._trials_in(name) for name in layout.tables}  # a damaged file is named here
        (own,) = set(layout.tables) & set(PER_TRIAL)
        trials = read_parquet(self._store, own, ["trial", "status"]).to_pylist()
        done = {row["trial"] for row in trials if row["status"] == TrialStatus.DONE}
        return done.intersection(*(held[name] for name in held if name not in _MAY_BE_EMPTY))

    def _trials_in(self, name: str) -> set[str]:
        if not self._store.exists(f"{name}.parquet"):
            return set()
        return set(pc.unique(read_parquet(self._store, name, ["trial"])["trial"]).to_pylist())

    def require(self, name: str, names: Iterable[str]) -> None:
        """Refuse to read a table whose file is gone, if the other tables' files show that it had rows."""
        file = f"{name}.parquet"
        if not self._store.exists(file) and any(self._trials_in(each) - self._parts.keys() for each in names):
            raise MissingFile(f"{self._store.where(file)} is missing; {RECOMPUTE}", file)

    def _part(self, name: str) -> dict[str, pa.Table]:
        """Nothing if it is damaged, so that its trial counts as not yet run."""
        content = self._store.read(f"{PARTS}/{name}")
        try:
            return unpack(content)
        except (OSError, pa.ArrowException):
            return {}

    def of_trial(self, trial: str, names: Sequence[str]) -> dict[str, pa.Table]:
        part = self._parts.get(trial)
        if part:
            try:
                if upgrade.is_folder_part(part):
                    return upgrade.folder_part(self._store, f"{PARTS}/{part}", names)
                tables = self._part(part)
                return {name: tables[name] for name in names if name in tables}
            except FileNotFoundError:  # the writer has compacted the parts meanwhile
                self._finished = {name: each for name, each in self._finished.items() if each.rows(trial)}
        self._finished |= {name: FinishedTable(self._store, name) for name in names if name not in self._finished}
        found = {name: self._finished[name].rows(trial) for name in names}
        return {name: pa.concat_tables(pieces) for name, pieces in found.items() if pieces}

    def read(self, name: str, order: Sequence[str], schema: pa.Schema) -> pa.Table:
        if not self._parts and self._store.exists(f"{name}.parquet"):
            whole = upgrade.table(read_parquet(self._store, name), schema)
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
            tables = self.of_trial(trial, list(schemas))
            if tables.keys().isdisjoint(PER_TRIAL):
                raise StorageError(f"the trial {trial} has vanished from {self._store}; the same command runs it again")
            for name, stored in tables.items():
                table = conform(stored, schemas[name])
                waiting[name].append(table)
                sizes[name] += 100 * len(table) + sum(table[column].nbytes for column in lists[name])
                if sizes[name] > _ROW_GROUP_BYTES or len(waiting[name]) >= _ROW_GROUP_TRIALS:
                    del sizes[name]
                    yield name, pa.concat_tables(waiting.pop(name))
        for name, left in waiting.items():
            yield name, pa.concat_tables(left)
