"""The published means, each with the table that it comes from.

study.csv is from "Reproducibility Study of 'Robust Fair Clustering'". A cell is empty where the table has N/A or no
such column, or merges cells. `attack` is the objective, in the tables that compare several. `change` is the printed
percentage. `distrusted` lists a row's cells that should not be relied on, and `why` is a key of `DISTRUST`.
The deviations are left out, because most are printed as an implausible 0.000.

ferry.csv is from the slides of Ferry et al., "Exploiting Fairness to Enhance Sensitive Attributes Reconstruction".
Its columns have the names that a leakage audit's summary gives them.
"""

from functools import cache
from pathlib import Path

import pandas as pd

STUDY_CPU_HOURS, STUDY_GPU_HOURS = 80, 130  # section 3.6
COMBINED_BEST = ("5*balance+entropy", 20)  # the objective and the budget, section 4.2.2

DISTRUST = {
    "flattened": "a small value is printed as 0.000 or 0.001",
    "zero-to-zero": "a change from 0 to 0 is printed as -100%",
    "repeated": "it repeats another cell",
    "contradicted": "Table 7 has a very different value",
}
_OUR_NAMES = {"sfd": "sfd-published", "kfc": "kfc-published", "cfc": "cfc-published"}
_FOLDER = Path(__file__).parent


@cache
def study() -> pd.DataFrame:
    """With our names for the clusterers."""
    table = pd.read_csv(_FOLDER / "study.csv").fillna({"attack": "", "distrusted": "", "why": ""})
    return table.replace({"clusterer": _OUR_NAMES})


def study_row(dataset: str, clusterer: str, metric: str, attack: str = "") -> pd.Series:
    """From the first table that has it. If none does, the figures are NaN."""
    place = _places().get((dataset, clusterer, metric, attack))
    if place is None:
        return pd.Series({"distrusted": ""}).reindex(study().columns)
    return study().loc[place]


@cache
def _places() -> dict[tuple[str, ...], int]:
    return {(row.dataset, row.clusterer, row.metric, row.attack): row.Index for row in study()[::-1].itertuples()}


def tables_with(why: str) -> str:
    numbers = study().table[study().why == why].unique()
    word = "Tables" if len(numbers) > 1 else "Table"
    return f"{word} {', '.join(map(str, numbers))}"


@cache
def ferry() -> pd.DataFrame:
    return pd.read_csv(_FOLDER / "ferry.csv")
