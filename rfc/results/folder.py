"""The run folder: immutable parts while a run lasts, and one file per table at its end."""

import json
import platform
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import rfc
from rfc.errors import InputError
from rfc.files import whole_or_absent
from rfc.results import leakage, schemas
from rfc.results.run import Run

_PACKAGES = (
    "fairlearn",
    "highspy",
    "nevergrad",
    "numba",
    "numpy",
    "pandas",
    "pulp",
    "pyarrow",
    "ray",
    "scikit-learn",
    "scipy",
    "zoopt",
)


class RunWriter:
    """Collects finished trials in the folder `out`, or in memory without one.

    A folder in use is refused at once, but nothing is created before `begin`.
    """

    def __init__(
        self, out: str | PathLike[str] | None, metadata: Mapping[str, Any], layout: schemas.Layout = schemas.ATTACK
    ) -> None:
        self._layout = layout
        self._path = None if out is None else Path(out).expanduser().absolute()
        if self._path:
            _check_free(self._path)
        versions = {"python": platform.python_version(), "rfc": rfc.__version__}
        versions |= {package: version(package) for package in _PACKAGES}
        self._metadata = {"format_version": schemas.FORMAT_VERSION, **metadata, "versions": versions}
        self._parts: dict[str, Mapping[str, pa.Table]] = {}
        self._rows: pa.Table = None

    def begin(self, rows: pa.Table) -> None:
        self._rows = rows
        if not self._path:
            return
        try:
            (self._path / "parts").mkdir(parents=True)  # only one writer can make it
        except OSError as error:
            raise InputError(f"cannot start a run in {self._path}: {error.strerror}") from None
        with whole_or_absent(self._path / "rows.parquet") as path:
            pq.write_table(rows, path)
        self._write_metadata()

    def announce(self, trials: Sequence[Mapping[str, Any]]) -> None:
        """List more trials in the metadata, before they are added."""
        self.note(trials=[*self._metadata["trials"], *trials])

    def note(self, **metadata: Any) -> None:
        self._metadata |= metadata
        self._write_metadata()

    def _write_metadata(self) -> None:
        if not self._path:
            return
        with whole_or_absent(self._path / "run.json") as path:
            path.write_text(json.dumps(self._metadata, indent=2, default=str) + "\n", encoding="utf-8")

    def add(self, trial: str, tables: Mapping[str, pa.Table]) -> None:
        if not self._path:
            self._parts[trial] = tables
            return
        with whole_or_absent(self._path / "parts" / trial) as folder:
            folder.mkdir()
            for name, table in tables.items():
                pq.write_table(table, folder / f"{name}.parquet")

    def finish(self) -> Run:
        """Rows follow the order of the trials in the metadata, whichever finished first."""
        order = [trial["trial"] for trial in self._metadata["trials"]]
        if not self._path:
            tables = {name: pa.concat_tables(self._parts[t][name] for t in order) for name in self._layout.tables}
            return _kind(self._metadata)[0]((tables | {"rows": self._rows}).__getitem__, self._metadata, None)
        for name in self._layout.tables:
            table = _read(self._path, self._layout, order, name)
            with whole_or_absent(self._path / f"{name}.parquet") as path:
                pq.write_table(table, path)
        shutil.rmtree(self._path / "parts")
        return load_run(self._path)


def _check_free(path: Path) -> None:
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"cannot keep the run in {path}: {existing} is a file")
    if existing == path and any(path.iterdir()):
        raise InputError(f"{path} already exists and is never overwritten; choose another output folder")


def load_run(folder: str | PathLike[str]) -> Run:
    """Open a run folder. One that was interrupted gives the trials that had finished."""
    path = Path(folder).expanduser().absolute()
    try:
        metadata = json.loads((path / "run.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a run folder: {error}") from None
    if metadata.get("format_version") != schemas.FORMAT_VERSION:
        raise InputError(
            f"{path} has results format {metadata.get('format_version')}, "
            f"but this rfc reads format {schemas.FORMAT_VERSION}; upgrade rfc"
        )
    run, layout = _kind(metadata)
    return run(partial(_read, path, layout, [trial["trial"] for trial in metadata["trials"]]), metadata, path)


def _kind(metadata: Mapping[str, Any]) -> tuple[type[Run], schemas.Layout]:
    return (leakage.LeakageRun, leakage.LAYOUT) if metadata.get("kind") == leakage.KIND else (Run, schemas.ATTACK)


def _read(path: Path, layout: schemas.Layout, trials: list[str], name: str) -> pa.Table:
    if (whole := path / f"{name}.parquet").exists():
        return pq.ParquetFile(whole).read()
    parts = [part for trial in trials if (part := path / "parts" / trial / f"{name}.parquet").exists()]
    if not parts:
        return layout.build(name, dict.fromkeys(layout.keys), {}, pq.read_schema(path / "rows.parquet"))
    return pa.concat_tables(pq.ParquetFile(part).read() for part in parts)
