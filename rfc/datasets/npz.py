"""NumPy archives that hold X (features), s (groups) and optionally y (classes)."""

import zlib
from pathlib import Path
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from rfc import checks
from rfc.datasets.dataset import Dataset
from rfc.errors import InputError


def read_npz(path: Path) -> Dataset:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            found = list(archive.files)
            arrays = {name: archive[name] for name in ("X", "s", "y") if name in found}
    except (OSError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path} as an .npz file: {error}") from None
    except ValueError as error:
        raise InputError(
            f"cannot read {path}: {error}. Nothing is unpickled, so save text as array.astype(str)"
        ) from None
    if not {"X", "s"} <= arrays.keys():
        raise InputError(
            f"{path} must hold the arrays X (features) and s (groups), but holds {', '.join(found) or 'none'}"
        )
    X = checks.features(arrays["X"])
    groups = checks.categories(arrays["s"], "s", len(X)).values
    if "y" not in arrays:
        return Dataset(path.stem, X, groups)
    classes = checks.categories(arrays["y"], "y", len(X))
    return Dataset(path.stem, X, groups, classes.values, len(classes.names))
