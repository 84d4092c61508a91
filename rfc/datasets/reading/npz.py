"""NumPy archives that hold X (features), s (groups), and optionally y (classes) and other columns."""

from pathlib import Path

import pandas as pd
from numpy.lib.npyio import NpzFile

from rfc import checks
from rfc._util.errors import InputError
from rfc._util.limits import BYTES
from rfc._util.memory import require_memory
from rfc.datasets.table import RawTable, listing
from rfc.spec import DataSpec


def read_npz(path: Path, how: DataSpec) -> RawTable:
    with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        found = list(archive.files)
        wanted = [name for name in found if name in ("X", "s", "y", *how.named)]
        if "X" not in found:
            raise InputError(f"{path} must hold the arrays X (features) and s (groups), but holds {listing(found)}")
        absent = [name for name in how.named if name not in found]
        if absent:
            raise InputError(f"{path} has no array {absent[0]!r}; it holds {listing(found)}")
        size = sum(member.file_size for member in archive.zip.infolist()) if archive.zip else 0
        BYTES.check(size, str(path))
        require_memory(2 * size, f"reading {path}", "save fewer rows or columns")
        try:
            arrays = {name: archive[name] for name in wanted}
        except MemoryError:  # an array's header may claim more than the file holds
            raise BYTES.refusal(str(path)) from None
        except ValueError as error:
            raise InputError(
                f"cannot read {path}: {error}. Nothing is unpickled, so save text as array.astype(str)"
            ) from None
    X = checks.features(arrays.pop("X"))
    columns = {name: checks.column(values, name, len(X)) for name, values in arrays.items()}
    group = ["s"] if "s" in columns else []
    label = "y" if "y" in columns else None
    unread = [name for name in found if name not in wanted]
    frame = pd.DataFrame(columns, index=range(len(X)))
    return RawTable(path.stem, frame, matrix=X, unread=unread, group=group, label=label)
