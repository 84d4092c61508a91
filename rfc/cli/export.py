"""The per-row file that `rfc cluster` writes."""

from pathlib import Path

import numpy as np
import pandas as pd

from rfc.datasets import Dataset
from rfc.errors import InputError
from rfc.files import whole_or_absent
from rfc.report.formats import as_text


def check_target(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, unlike {out}")
    if out.exists():
        raise InputError(f"{out} already exists and is never overwritten; choose another output file")


def write_clusters(out: Path, data: Dataset, labels: np.ndarray) -> None:
    """One row for each row of the input. A dropped row has no group and no cluster."""
    frame = pd.DataFrame({"group": data.groups, "cluster": labels}, index=data.rows)
    if data.kept is not None:
        frame = frame.convert_dtypes().reindex(range(len(data.kept)))
    if data.ids is not None:
        ids = pd.Series(data.ids, data.rows)
        if data.kept is not None:
            ids = pd.concat([ids, pd.Series(data.dropped_ids, np.flatnonzero(~data.kept))])
        frame.insert(0, "id", ids)
    frame = frame.rename_axis("row").reset_index()
    try:
        with whole_or_absent(out) as path:
            if out.suffix.lower() == ".csv":
                frame.apply(as_text).to_csv(path, index=False, lineterminator="\r\n")
            else:
                frame.to_parquet(path, index=False)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error}") from None
