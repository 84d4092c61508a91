"""Named data sets and users' files."""

from os import PathLike
from pathlib import Path

from rfc.datasets.dataset import Dataset
from rfc.datasets.named import NAMED
from rfc.datasets.npz import read_npz
from rfc.errors import InputError

__all__ = ["NAMED", "Dataset", "load"]


def load(source: str | PathLike[str]) -> Dataset:
    """A named data set, or an .npz file that holds X, s and optionally y."""
    if isinstance(source, str) and source in NAMED:
        return NAMED[source]()
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{str(source)!r} is neither a file nor a known data set ({', '.join(NAMED)})")
    return read_npz(path)
