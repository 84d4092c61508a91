"""The files that commands on one clustering write."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rfc.errors import InputError
from rfc.files import whole_or_absent
from rfc.report.formats import as_text


def check_target(out: Path, endings: Sequence[str] = (".csv", ".parquet"), flag: str = "--out") -> None:
    if out.suffix.lower() not in endings:
        raise InputError(f"{flag} must end in {' or '.join(endings)}, unlike {out}")
    if out.exists():
        raise InputError(f"{out} already exists and is never overwritten; choose another output file")


def write_table(out: Path, frame: pd.DataFrame) -> None:
    if out.suffix.lower() == ".csv":
        write_bytes(out, frame.apply(as_text).to_csv(index=False, lineterminator="\r\n").encode())
    else:
        write_bytes(out, frame.to_parquet(index=False))


def write_bytes(out: Path, content: bytes) -> None:
    try:
        with whole_or_absent(out) as path:
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error}") from None
