"""A run's tables as pandas DataFrames."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rfc import checks
from rfc.errors import InputError
from rfc.results.store import Store
from rfc.results.verdict import MARGIN, judge

if TYPE_CHECKING:
    from rfc.results.leakage import LeakageRun

MIXED = "mixed"  # the kind of a run that has both attacks and leakage audits


class Run:
    """Each table is read when first used. `metadata` is run.json, and `path` the folder, if there is one."""

    def __init__(
        self,
        read: Callable[..., pa.Table],
        metadata: dict[str, Any],
        path: Path | str | None,
        store: Store | None = None,
    ) -> None:
        self._read = read
        self._store = store or (None if path is None else Store(path))
        self.metadata = metadata
        self.path = path

    @cached_property
    def attacks(self) -> "Run | None":
        """The run's attacks, if it has any."""
        return self._part(Run, "attack", "search") if self.metadata.get("kind") == MIXED else self

    @cached_property
    def leakage(self) -> "LeakageRun | None":
        """The run's leakage audits, if it has any."""
        from rfc.results.leakage import KIND, LeakageRun  # which builds on this module

        return self._part(LeakageRun, KIND, "target") if self.metadata.get("kind") == MIXED else None

    def _part(self, view: Any, kind: str, key: str) -> Any:
        trials = [trial for trial in self.metadata["trials"] if key in trial]
        return view(self._read, self.metadata | {"kind": kind, "trials": trials}, self.path, self._store)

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
        table = self._read(name)
        return table.filter(pc.is_in(table["trial"], pa.array(trials, pa.string()))).to_pandas()

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._read("trials").to_pandas()

    @cached_property
    def results(self) -> pd.DataFrame:
        return self._read("results").to_pandas()

    @cached_property
    def queries(self) -> pd.DataFrame:
        return self._read("queries").to_pandas()

    @cached_property
    def perturbations(self) -> pd.DataFrame:
        return self._read("perturbations").to_pandas()

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._read("labels").to_pandas()

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self._read("rows").to_pandas()

    @cached_property
    def _judged(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return judge(self.trials, self.results, self.queries, self.metadata.get("margin", MARGIN))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per setting, with each score's mean and deviation over the seeds, and the verdict."""
        return self._judged[0]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For each clusterer, objective and fraction, the summary's row of the worst search."""
        return self.summary[self.summary.search == self.summary.worst_search].reset_index(drop=True)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences between clusterers, each under its worst search."""
        return self._judged[1]

    def with_margin(self, margin: float) -> "Run":
        """The same run, judged with another margin."""
        return Run(self._read, self.metadata | {"margin": checks.share(margin, "margin")}, self.path, self._store)

    def _repr_html_(self) -> str:
        from rfc.report import glance  # which builds on this module, and only a notebook asks for

        return glance(self)

    def __repr__(self) -> str:
        return f"<Run of {len(self.trials)} trial(s){f' in {self.path}' if self.path else ''}>"
