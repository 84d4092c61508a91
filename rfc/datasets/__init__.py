"""Named data sets and users' tables, made ready to cluster."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from rfc import checks
from rfc._util.errors import InputError
from rfc.checks import Matrix, MatrixLike
from rfc.datasets.cells.amounts import WordsAmongNumbers
from rfc.datasets.dataset import Dataset
from rfc.datasets.loading import by_its_own_schema
from rfc.datasets.named import NAMED, catalogue, read_named
from rfc.datasets.reading import read_file, read_frame
from rfc.datasets.survey import Survey, survey_of
from rfc.datasets.table import RawTable
from rfc.spec import DataSpec, with_keywords
from rfc.spec.data import SurveySpec

__all__ = ["NAMED", "Dataset", "catalogue", "load"]


@with_keywords
def load(source: object, *, spec: DataSpec) -> Dataset:
    """Read a table, and turn it into features and protected groups.

    By default, all columns that look like features are used. docs/data.md has the rules.

    Parameters
    ----------
    source : str, path or table
        A named data set, a file, or a pandas, Polars or Arrow table. Named sets and .npz files have their own groups.

    Returns
    -------
    Dataset
        Its `notice` says how each column was read.

    Examples
    --------
    >>> data = load("demo", group="sex", drop="basket")
    >>> data.X.shape
    (3000, 3)
    """
    return by_its_own_schema(read_table(source, spec), spec)


def load_survey(source: object, spec: DataSpec, asked: SurveySpec) -> Survey:
    """As `load`, for an audit or a score. It keeps the people who gave no group, unless they are to be dropped."""
    if not isinstance(source, Dataset):
        return survey_of(read_table(source, spec), spec, asked)
    if asked.weight is not None or asked.group_probabilities:
        raise InputError("weight and group_probabilities name columns, so pass the table, not a Dataset")
    return Survey(source)


def read_table(source: object, spec: DataSpec) -> RawTable:
    """The rows and columns, before any has a role."""
    if not isinstance(source, str | PathLike):
        return read_frame(source)
    table = read_named(source, spec) if isinstance(source, str) else None
    if table is not None:
        return table
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        raise InputError(f"{str(source)!r} is neither a file nor a known data set ({', '.join(NAMED)})")
    return read_file(path, spec)


def as_numbers(given: MatrixLike, strict: bool = False) -> tuple[Matrix, tuple[str, ...]]:
    """A user's model may take text or gaps, but searches, silhouettes and adversaries need numbers.

    Returns them, and their names if a table had to be encoded. With nothing to encode there are no coordinates.
    A column of both numbers and words is refused if `strict`, and is otherwise a category.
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
        try:
            encoded = load(frame, group="(group)")
        except WordsAmongNumbers as mixed:
            if strict:
                raise
            encoded = load(frame, group="(group)", categorical=mixed.columns)
    except WordsAmongNumbers as mixed:
        raise InputError(f"{mixed}. rfc.datasets.load takes these options") from None
    except ValueError:
        return sparse.csr_array((given.shape[0], 2)), ()
    return encoded.X, encoded.feature_names
