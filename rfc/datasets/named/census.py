"""folktables' tasks on the 2018 American Community Survey, for one state."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from rfc.datasets.named.sources import Source
from rfc.datasets.named.store import Original, members, save_gzipped
from rfc.datasets.reading import read_file
from rfc.datasets.table import RawTable
from rfc.spec import DataSpec

_QUANTITIES = ("AGEP", "WKHP", "PINCP")  # every other column holds codes


@dataclass(frozen=True, kw_only=True)
class Census(Source):
    """`name` has no state, but the table's name does. A `_coarse.parquet` file is an extract with age bands.

    A task takes the people who meet `eligible`, and asks of each whether `positive` holds. Both are pandas expressions.
    """

    task: str
    features: str  # the columns, between spaces
    eligible: str
    label: str
    positive: str
    address: str = "https://www2.census.gov/programs-surveys/acs/data/pums/2018/1-Year"
    state: str = "tx"

    def for_state(self, state: str) -> Self:
        return replace(
            self, state=state, originals=(Original(f"csv_p{state}.zip", f"{self.address}/csv_p{state}.zip"),)
        )

    def at_hand(self, folder: Path) -> Self:
        """Texas, unless the folder has only other states: then the first, with whole extracts before coarse ones."""
        found = [path for end in (".csv.gz", "_coarse.parquet") for path in sorted(folder.glob(self._file("??", end)))]
        states = [path.name.split("_")[1] for path in found]
        return self.for_state("tx" if "tx" in states or not states or (folder / "csv_ptx.zip").exists() else states[0])

    def _file(self, state: str, ending: str) -> str:
        return f"{self.task.lower()}_{state}_2018{ending}"

    def compact(self, folder: Path) -> list[Path]:
        whole, coarse = (folder / self._file(self.state, ending) for ending in (".csv.gz", "_coarse.parquet"))
        return [coarse if coarse.exists() and not whole.exists() else whole]

    def convert(self, originals: list[Path], compact: list[Path]) -> None:
        features = self.features.split()
        needed = {*features, self.label, "PINCP", "PWGTP"}  # `eligible` reads the last two
        ((_, content),) = members(originals[0], lambda path: path.match("psam_p*.csv"))
        people = pd.read_csv(io.BytesIO(content), usecols=list(needed)).query(self.eligible)
        table = people[features].fillna(0).assign(**{self.label: people.eval(self.positive)}).astype(np.int64)
        save_gzipped(compact[0], table.to_csv(index=False).encode())

    def read(self, compact: list[Path], how: DataSpec) -> RawTable:
        table = read_file(compact[0], DataSpec(header=1, delimiter=",", encoding="utf-8"))
        frame = table.frame
        table.name, table.label = f"{self.name}-{self.state}", self.label
        table.categorical = [name for name in frame.columns if name not in _QUANTITIES]
        if not (how.group or how.cut):
            column, groups, meaning = self._groups(frame)
            table.frame, table.group = frame.assign(**{column: groups}), [column]
            table.notice.append(f"{column} is reduced to {meaning}")
        return table

    def _groups(self, frame: pd.DataFrame) -> tuple[str, np.ndarray, str]:
        """The groups of Ferry et al.: race for income, and the youngest quartile for public coverage."""
        if self.task == "ACSIncome":
            return "RAC1P", np.where(frame.RAC1P.isin(["1", "White"]), "White", "Other"), "White or Other"
        if "AGEP" not in frame:
            minor = np.where(frame.AGEP_Group == "Minor", "Minor", "Other")
            return "AGEP_Group", minor, "Minor or Other, because this extract's age bands give no quartile"
        age = frame.AGEP.astype(float)
        return "AGEP", np.where(age <= age.quantile(0.25), "Youngest", "Other"), "the youngest quartile or Other"
