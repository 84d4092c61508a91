"""A run's tables as pandas DataFrames."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from rfc.results.summary import summarise


class Run:
    """Each table is read when first used. `metadata` is run.json, and `path` the folder, if there is one."""

    def __init__(self, read: Callable[[str], pa.Table], metadata: dict[str, Any], path: Path | None) -> None:
        self._read = read
        self.metadata = metadata
        self.path = path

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
    def summary(self) -> pd.DataFrame:
        """One row per setting, with each score's mean and deviation over the seeds."""
        return summarise(self.trials, self.results)

    def __repr__(self) -> str:
        return f"<Run of {len(self.trials)} trial(s){f' in {self.path}' if self.path else ''}>"
