"""Named data sets and users' tables, made ready to cluster."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rfc import checks
from rfc.datasets.assemble import Roles, assemble
from rfc.datasets.dataset import Dataset
from rfc.datasets.named import NAMED, catalogue, read_named
from rfc.datasets.reading import Reading, read_file, read_frame
from rfc.errors import InputError

__all__ = ["NAMED", "Dataset", "catalogue", "load"]


def load(
    source: Any,
    *,
    group: Any = None,
    cut: Mapping[Any, Any] | None = None,
    label: Any = None,
    clusters: Any = None,
    predictions: Any = None,
    train: Any = None,
    id: Any = None,
    features: Any = None,
    drop: Any = None,
    categorical: Any = None,
    scale: str | None = None,
    drop_missing: bool = False,
    missing: str | Iterable[str] | None = None,
    decimal: str | None = None,
    header: int | str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a named data set, a file, or a pandas, Polars or Arrow table. docs/data.md has the rules.

    Args:
        group: The protected column, or several to intersect. Named sets and .npz files have their own.
        cut: Numeric group columns and the points at which to cut them, such as ``{"age": [25, 65]}``.
        label, clusters, id: The columns of true classes, of an existing clustering, and of row identifiers.
        predictions, train: The columns of a model's output, and of the mark on its training rows.
        features: The only columns to use. By default, all that look like features.
        drop: Columns to leave out.
        categorical: Columns whose numbers are codes.
        scale: "standard" (the default for tables), "minmax" or "none".
        drop_missing: Drop the rows that lack a group, label or cluster, instead of refusing them.
        missing: The texts that mean a gap, in place of the usual ones.
        decimal, header, delimiter, encoding, sheet: Settle what a file leaves open. `header` is a line
            number from 1, or "none".
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    if header is not None:
        line = int(header) if str(header).isdigit() else header
        header = 0 if header == "none" else checks.integer(line, "header, unless it is 'none',", 1)
    group, features, drop, categorical = map(checks.listed, (group, features, drop, categorical))
    roles = Roles(
        group, cut or {}, label, clusters, id, features, drop, categorical, scale, drop_missing, decimal,
        None if missing is None else checks.listed(missing), predictions, train,
    )  # fmt: skip
    named = tuple(
        str(name) for name in (*group, *roles.cut, label, clusters, predictions, train, id) if name is not None
    )
    how = Reading(header, delimiter, encoding, sheet, named)
    if not isinstance(source, str | PathLike):
        return assemble(read_frame(source), roles)
    if isinstance(source, str) and (table := read_named(source, how, own_group=not (group or cut))):
        return assemble(table, roles)
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        raise InputError(f"{str(source)!r} is neither a file nor a known data set ({', '.join(NAMED)})")
    return assemble(read_file(path, how), roles)


def as_numbers(given: Any) -> tuple[Any, tuple[str, ...]]:
    """A user's model may take text or gaps, but searches, silhouettes and adversaries need numbers.

    Returns them, and their names if a table had to be encoded. With nothing to encode there are no coordinates.
    """
    if sparse.issparse(given):
        return sparse.csr_array(given, dtype=float), ()
    try:
        return checks.features(given), ()
    except InputError:
        pass
    try:
        frame = given.to_pandas() if hasattr(given, "to_pandas") else pd.DataFrame(given)
        frame = frame.rename(columns=str).assign(**{"(group)": np.arange(len(frame)) % 2})
        encoded = load(frame, group="(group)")
    except ValueError:
        return sparse.csr_array((given.shape[0], 2)), ()
    return encoded.X, encoded.feature_names
