"""What a new run records of its works before any trial has run."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import pyarrow as pa

import rfc
from rfc._util.files import COMMAND
from rfc.engine.work import Work
from rfc.results.metadata import DataInfo, JobInfo, RequestPlan, RunInfo
from rfc.results.parts import conform
from rfc.results.states import RunKind

_PACKAGES = "fairlearn highspy nevergrad numba numpy pandas pulp pyarrow ray scikit-learn scipy zoopt torch"


def describe(
    works: Sequence[Work],
    margin: float | None = None,
    job: JobInfo | None = None,
    request: Sequence[RequestPlan] = (),
) -> RunInfo:
    """A run with a `request` lists its trials only as it comes to them."""
    kinds = {work.kind for work in works}
    return RunInfo(
        kind=kinds.pop() if len(kinds) == 1 else RunKind.MIXED,
        datasets=_datasets(works),
        trials=[] if request else [trial.plan() for work in works for trial in work.trials],
        request=list(request),
        margin=margin,
        job=job,
        versions=versions(),
        command=list(COMMAND.get() or ()),
    )


def all_rows(works: Sequence[Work]) -> pa.Table:
    """Each data set's rows once. A column whose type differs between them becomes text."""
    tables: dict[str, pa.Table] = {}
    for work in _attacks_first(works):
        name = work.about().name
        if name not in tables:
            tables[name] = work.rows.append_column("dataset", pa.repeat(name, len(work.rows)))
    types: dict[str, set[pa.DataType]] = defaultdict(set)
    for table in tables.values():
        for name, column in zip(table.column_names, table.columns, strict=True):
            types[name] |= {column.type} if column.null_count < len(column) else set()
    schema = pa.schema({name: pa.string() if len(of) > 1 else next(iter(of), pa.int64()) for name, of in types.items()})
    return pa.concat_tables(conform(table, schema) for table in tables.values())


def _datasets(works: Sequence[Work]) -> list[DataInfo]:
    """One that several works use has the notices of them all."""
    found: dict[str, DataInfo] = {}
    for work in _attacks_first(works):
        about = work.about()
        known = found.get(about.name, about)
        notice = list(dict.fromkeys([*known.notice, *about.notice]))
        favourable = known.favourable or about.favourable
        found[about.name] = known.model_copy(update={"notice": notice, "favourable": favourable})
    return list(found.values())


def _attacks_first(works: Sequence[Work]) -> list[Work]:
    """An attack's rows have more columns."""
    return sorted(works, key=lambda work: work.kind != RunKind.ATTACK)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "rfc": rfc.__version__}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
